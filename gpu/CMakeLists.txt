# Only cuDNN's header is needed here: its library is opened when a job first asks for it.
if(TOMOSEG_CUDA)
  find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
endif()
if(TOMOSEG_CUDA AND CUDNN_INCLUDE_DIR)
  tomoseg_library(gpu_network SOURCES convolutions.cu PUBLIC tomoseg_vertebra
                  PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_include_directories(tomoseg_gpu_network SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
else()
  message(STATUS "No CUDA or no cudnn.h: vertebrae will be found on the CPU only")
  tomoseg_library(gpu_network SOURCES without_cudnn.cc PUBLIC tomoseg_vertebra)
endif()

if(TOMOSEG_CUDA)
  tomoseg_library(gpu SOURCES carving.cu devices.cu engine.cu fusion.cu shapes.cu walks.cu
                  PUBLIC tomoseg_methods tomoseg_gpu_network PRIVATE CUDA::cudart_static)
else()
  tomoseg_library(gpu SOURCES without_cuda.cc PUBLIC tomoseg_methods tomoseg_gpu_network)
endif()
