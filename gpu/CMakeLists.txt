# Only cuDNN's header is needed here: its library is opened when a job first asks for it.
if(TOMOSEG_CUDA)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(TOMOSEG_CUDA AND CUDNN_INCLUDE_DIR)
  tomoseg_library(gpu_network SOURCES convolutions.cu PUBLIC tomoseg_vertebra
                  PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_include_directories(tomoseg_gpu_network SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_compile_options(tomoseg_gpu_network
                         PRIVATE --extended-lambda --expt-relaxed-constexpr --fmad=false)
else()
  message(STATUS "No CUDA or no cudnn.h: vertebrae will be found on the CPU only")
  tomoseg_library(gpu_network SOURCES without_cudnn.cc PUBLIC tomoseg_vertebra)
endif()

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
