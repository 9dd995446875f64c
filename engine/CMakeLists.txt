find_package(TBB REQUIRED)

add_subdirectory(core)
add_subdirectory(cpu)
add_subdirectory(io)
