tomoseg_test(mutation SOURCES mutation_test.cc target.cc LIBRARIES tomoseg_io)

# Only scripts/fuzz links this, since it needs libFuzzer.
add_executable(volume_fuzzer EXCLUDE_FROM_ALL fuzzer.cc target.cc)
target_link_libraries(volume_fuzzer PRIVATE tomoseg_io)
target_link_options(volume_fuzzer PRIVATE -fsanitize=fuzzer)
