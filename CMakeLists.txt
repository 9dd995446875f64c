cmake_minimum_required(VERSION 3.25)
project(tomoseg VERSION 0.2.0 LANGUAGES C CXX) # ITK's package needs C.

include(CheckLanguage)
check_language(CUDA)
include(CMakeDependentOption)
cmake_dependent_option(TOMOSEG_CUDA "Build the CUDA executor" ON CMAKE_CUDA_COMPILER OFF)
option(TOMOSEG_TESTS "Build the tests" ON)
option(TOMOSEG_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Targets.cmake)

add_subdirectory(base)
add_subdirectory(engine)
add_subdirectory(gpu)
add_subdirectory(proto)
add_subdirectory(server)
add_subdirectory(client)
include(cmake/Install.cmake)
include(cmake/Packages.cmake)
if(TOMOSEG_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
