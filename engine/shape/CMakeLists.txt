tomoseg_library(shape SOURCES crop.cc endings.cc memory.cc options.cc PUBLIC tomoseg_ops tomoseg_regions)
