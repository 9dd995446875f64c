tomoseg_test(pacs SOURCES bookkeeping_test.cc settings_test.cc LIBRARIES tomoseg_pacs)
add_library(loopback_only MODULE ${PROJECT_SOURCE_DIR}/tests/support/loopback_only.cc)
set_target_properties(loopback_only PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
