find_package(TBB REQUIRED)

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(ops)
add_subdirectory(seeds)
add_subdirectory(walk)
add_subdirectory(methods)
add_subdirectory(cpu)
