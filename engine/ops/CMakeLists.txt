find_path(STB_INCLUDE_DIR stb/stb_easy_font.h REQUIRED)
tomoseg_library(ops SOURCES caption.cc grey_scale.cc label_census.cc phantom.cc preview.cc text.cc
                PUBLIC tomoseg_core PRIVATE tomoseg_cpu_executor)
target_include_directories(tomoseg_ops SYSTEM PRIVATE ${STB_INCLUDE_DIR})
tomoseg_library(regions SOURCES region.cc resample.cc PUBLIC tomoseg_cpu_executor)
