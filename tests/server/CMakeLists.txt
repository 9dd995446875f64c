tomoseg_test(server SOURCES migration_test.cc nodes_test.cc queue_test.cc teams_test.cc
             LIBRARIES tomoseg_supervisor tomoseg_teams)
tomoseg_test(access SOURCES access/audit_log_test.cc access/quotas_test.cc access/tokens_test.cc
             LIBRARIES tomoseg_access tomoseg_jobs)
add_subdirectory(pacs)

foreach(name access server pacs)
  add_test(NAME ${name}_on_postgres COMMAND ${PROJECT_SOURCE_DIR}/tests/support/with-postgres
                                            $<TARGET_FILE:${name}_test>)
  set_tests_properties(${name}_on_postgres PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
