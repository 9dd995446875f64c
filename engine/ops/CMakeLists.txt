tomoseg_library(ops SOURCES grey_scale.cc label_census.cc phantom.cc preview.cc PUBLIC tomoseg_core)
tomoseg_library(regions SOURCES region.cc resample.cc PUBLIC tomoseg_cpu_executor)
