# Settings and helpers that all of the project's targets share.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TOMOSEG_WERROR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Results must agree bit for bit across devices, so no compiler may fuse a multiply with an add.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:CXX>:-Wno-missing-field-initializers>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr>")
add_link_options(LINKER:--as-needed)
if(TOMOSEG_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined>"
                      "$<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize-recover=all;-fno-omit-frame-pointer>")
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(${PROJECT_SOURCE_DIR})

if(TOMOSEG_CUDA)
  # Machine code for Hopper, and PTX that the driver compiles for any other GPU from Turing on.
  set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "GPUs to compile for")
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20) # CMake 3.25.1 does not know it.
  set(CMAKE_CUDA_EXTENSIONS OFF)
  add_library(CUDA::nvToolsExt INTERFACE IMPORTED) # CMake 3.25.1 insists on it; CUDA 13 has none.
  find_package(CUDAToolkit REQUIRED)
endif()

find_package(fmt REQUIRED)

# tomoseg_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...]) defines the target tomoseg_NAME.
function(tomoseg_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(tomoseg_${name} STATIC ${arg_SOURCES})
  target_link_libraries(tomoseg_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} fmt::fmt)
endfunction()

# tomoseg_program(NAME SOURCES ... LIBRARIES ...) defines a program in bin/.
function(tomoseg_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  find_package(CLI11 REQUIRED)
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} CLI11::CLI11 fmt::fmt)
  target_compile_definitions(${name} PRIVATE TOMOSEG_VERSION="${PROJECT_VERSION}")
endfunction()
