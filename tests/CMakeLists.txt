find_package(GTest REQUIRED)
include(GoogleTest)

# tomoseg_test(NAME SOURCES ... LIBRARIES ...) defines the GoogleTest program NAME_test.
function(tomoseg_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_LIBRARIES} fmt::fmt GTest::gmock_main)
  # Tests take far longer to compile than to run.
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  target_compile_definitions(${name}_test PRIVATE TOMOSEG_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                                                ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
endfunction()

add_subdirectory(engine)
tomoseg_test(gpu SOURCES gpu/walks_test.cc LIBRARIES tomoseg_cpu tomoseg_gpu)
add_subdirectory(server)
tomoseg_test(client SOURCES client/credentials_test.cc LIBRARIES tomoseg_client)

find_package(nlohmann_json REQUIRED)
add_executable(carving_benchmark benchmarks/carving_benchmark.cc)
target_link_libraries(carving_benchmark PRIVATE tomoseg_cpu_carving tomoseg_io fmt::fmt
                                                nlohmann_json::nlohmann_json)
add_executable(correction_benchmark benchmarks/correction_benchmark.cc)
target_link_libraries(correction_benchmark PRIVATE tomoseg_cleanup tomoseg_cpu tomoseg_gpu tomoseg_io
                                                   fmt::fmt)
add_executable(files_benchmark benchmarks/files_benchmark.cc)
target_link_libraries(files_benchmark PRIVATE tomoseg_io fmt::fmt)
add_executable(kernels_benchmark benchmarks/kernels_benchmark.cc)
target_link_libraries(kernels_benchmark PRIVATE tomoseg_cpu fmt::fmt)
