tomoseg_test(server SOURCES migration_test.cc nodes_test.cc queue_test.cc teams_test.cc
             LIBRARIES tomoseg_supervisor tomoseg_teams)
add_subdirectory(pacs)

foreach(name server pacs)
  add_test(NAME ${name}_on_postgres COMMAND ${PROJECT_SOURCE_DIR}/tests/support/with-postgres
                                            $<TARGET_FILE:${name}_test>)
  set_tests_properties(${name}_on_postgres PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
