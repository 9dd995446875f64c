tomoseg_library(cpu_executor SOURCES executor.cc PUBLIC tomoseg_core PRIVATE TBB::tbb)
