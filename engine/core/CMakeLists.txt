tomoseg_library(core SOURCES geometry.cc host_buffer.cc PUBLIC tomoseg_base)
