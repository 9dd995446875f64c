# The Debian packages that `cpack` makes of Install.cmake's components.

set(debian ${PROJECT_SOURCE_DIR}/deploy/debian)
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT "The tomoseg project <tomoseg@example.org>"
    CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "segmentation of tomographic scans")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# debian_package(COMPONENT NAME DESCRIPTION) defines a package. The component COMPONENT_debian has
# those of its files that `cmake --install` leaves out.
macro(debian_package component name description)
  string(TOUPPER ${component} upper)
  set(CPACK_DEBIAN_${upper}_PACKAGE_NAME ${name})
  set(CPACK_DEBIAN_${upper}_DESCRIPTION "${description}")
  set(CPACK_COMPONENT_${upper}_GROUP ${component})
  set(CPACK_COMPONENT_${upper}_DEBIAN_GROUP ${component})
  install(FILES ${debian}/copyright DESTINATION share/doc/${name} COMPONENT ${component}_debian
          EXCLUDE_FROM_ALL)
endmacro()

debian_package(client tomoseg-client
               "The tomoseg command and the manual. The command sends its jobs to a server
elsewhere, or starts one of its own if tomoseg-server is installed.")
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS tomoseg-server)
# The command gives its own server options that only the same version is sure to know.
set(CPACK_DEBIAN_CLIENT_PACKAGE_BREAKS
    "tomoseg-server (<< ${PROJECT_VERSION}), tomoseg-server (>> ${PROJECT_VERSION})")

debian_package(server tomoseg-server
               "The gRPC server, its workers and its DICOM gateway. The systemd service is off
until it is enabled.")
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS adduser)
set(CPACK_DEBIAN_SERVER_PACKAGE_RECOMMENDS tomoseg-client)
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA ${debian}/conffiles ${debian}/postinst
                                              ${debian}/prerm ${debian}/postrm)
install(FILES ${debian}/server.toml DESTINATION /etc/tomoseg COMPONENT server_debian
        EXCLUDE_FROM_ALL)
install(FILES ${debian}/tomoseg-server.service DESTINATION /lib/systemd/system
        COMPONENT server_debian EXCLUDE_FROM_ALL)

debian_package(dev libtomoseg-dev
               "The C++ client's headers, static libraries and CMake package, and the .proto
files of the API.")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
# gRPC's CMake package refuses to load without its compiler plug-ins.
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS
    "libfmt-dev, libgrpc++-dev, libprotobuf-dev, libssl-dev, pkg-config, protobuf-compiler-grpc")

include(CPack)
