tomoseg_test(core SOURCES core/geometry_test.cc LIBRARIES tomoseg_core)
tomoseg_test(io SOURCES io/volume_file_test.cc LIBRARIES tomoseg_io)
