if(NOT TOMOSEG_CUDA)
  tomoseg_library(gpu SOURCES without_cuda.cc PUBLIC tomoseg_methods)
  return()
endif()

tomoseg_library(gpu SOURCES devices.cu engine.cu walks.cu PUBLIC tomoseg_methods PRIVATE CUDA::cudart_static)
target_compile_options(
  tomoseg_gpu
  PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;--fmad=false>")

target_sources(tomoseg_gpu PRIVATE carving.cu)
target_link_libraries(tomoseg_gpu PUBLIC tomoseg_carving)
