tomoseg_test(core SOURCES core/geometry_test.cc LIBRARIES tomoseg_core)
