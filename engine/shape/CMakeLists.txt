tomoseg_library(shape SOURCES options.cc PUBLIC tomoseg_ops)
