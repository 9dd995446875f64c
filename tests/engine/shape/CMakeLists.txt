tomoseg_test(shape SOURCES figure_2_test.cc grey_models_test.cc shapes_test.cc tracking_test.cc
             LIBRARIES tomoseg_cpu tomoseg_cpu_executor TBB::tbb)
tomoseg_test(shape_gpu SOURCES gpu_test.cc LIBRARIES tomoseg_cpu tomoseg_gpu)
