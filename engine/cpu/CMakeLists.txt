tomoseg_library(cpu_executor SOURCES executor.cc PUBLIC tomoseg_core PRIVATE TBB::tbb)

find_package(hwy REQUIRED)
tomoseg_library(cpu SOURCES engine.cc fusion.cc walks.cc PUBLIC tomoseg_methods
                PRIVATE tomoseg_cpu_executor tomoseg_cpu_carving tomoseg_cpu_network tomoseg_cpu_shapes
                        hwy::hwy)
# No result changes, and square roots and selections can then be vectors.
set_source_files_properties(fusion.cc PROPERTIES COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
# Processors without AVX2 use the portable form.
target_compile_definitions(tomoseg_cpu PRIVATE "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL)")
tomoseg_library(cpu_carving SOURCES carving.cc PUBLIC tomoseg_carving tomoseg_cpu_executor)
tomoseg_library(cpu_shapes SOURCES shapes.cc PUBLIC tomoseg_shape tomoseg_cpu_executor)
# oneDNN's own CMake package asks for OpenCL's development files, which its CPU engine does not need.
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
tomoseg_library(cpu_network SOURCES convolutions.cc PUBLIC tomoseg_vertebra
                PRIVATE tomoseg_cpu_executor ${DNNL_LIBRARY} OpenMP::OpenMP_CXX)
