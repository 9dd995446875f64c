tomoseg_library(walk SOURCES edit.cc hit_cache.cc hit_writer.cc options.cc
                PUBLIC tomoseg_seeds tomoseg_ops PRIVATE tomoseg_cpu_executor TBB::tbb)
