# What `cmake --install` installs, in the components client, server and dev. Nothing installed
# holds its prefix, so the tree can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# The programs find each other side by side.
install(TARGETS tomoseg COMPONENT client)
install(TARGETS tomoseg-server tomoseg-worker tomoseg-gateway COMPONENT server)
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC COMPONENT client)
install(DIRECTORY docs examples TYPE DOC COMPONENT client USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)
install(FILES engine/vertebra/model/README.md TYPE DOC RENAME model-card.md COMPONENT server)

# The C++ client. Its libraries are static, and may go into a plug-in.
set(libraries tomoseg_base tomoseg_client tomoseg_messages tomoseg_services)
set_target_properties(${libraries} PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(tomoseg_client PROPERTIES EXPORT_NAME client)
target_compile_features(tomoseg_client INTERFACE cxx_std_20)
install(TARGETS ${libraries} EXPORT tomoseg COMPONENT dev
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# Public headers include each other under tomoseg/, where a user's own base/file.h cannot hide ours.
foreach(header base/error.h base/file.h client/client.h client/credentials.h)
  set(copy ${PROJECT_BINARY_DIR}/include/tomoseg/${header})
  cmake_path(GET copy PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${copy}
    COMMAND sed -E "s,^#include \"(base|client)/,#include \"tomoseg/\\1/," ${header} > ${copy}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    DEPENDS ${header}
    VERBATIM)
  list(APPEND public_headers ${copy})
endforeach()
add_custom_target(public_headers DEPENDS ${public_headers})
add_dependencies(tomoseg public_headers)
install(DIRECTORY proto/tomoseg ${PROJECT_BINARY_DIR}/proto/tomoseg
                  ${PROJECT_BINARY_DIR}/include/tomoseg
        TYPE INCLUDE COMPONENT dev FILES_MATCHING PATTERN *.h PATTERN *.proto)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tomoseg)
write_basic_package_version_file(tomoseg-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT tomoseg NAMESPACE tomoseg:: FILE tomoseg-targets.cmake DESTINATION ${package_folder}
        COMPONENT dev)
install(FILES cmake/tomoseg-config.cmake ${PROJECT_BINARY_DIR}/tomoseg-config-version.cmake
        DESTINATION ${package_folder} COMPONENT dev)
