tomoseg_library(walk SOURCES options.cc PUBLIC tomoseg_seeds tomoseg_ops)
