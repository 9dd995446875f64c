# find_package(tomoseg) defines the target tomoseg::client.

include(CMakeFindDependencyMacro)
find_dependency(fmt)
find_dependency(OpenSSL)
find_dependency(Protobuf MODULE)
find_dependency(gRPC CONFIG)

include(${CMAKE_CURRENT_LIST_DIR}/tomoseg-targets.cmake)
