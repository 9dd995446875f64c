tomoseg_test(
  carving
  SOURCES admission_test.cc carving_test.cc chain_test.cc layers_test.cc morphology_test.cc
          spiral_test.cc
  LIBRARIES tomoseg_cpu_carving)

if(TOMOSEG_CUDA)
  tomoseg_test(carving_gpu SOURCES gpu_test.cu LIBRARIES tomoseg_cpu_carving tomoseg_gpu)
endif()
