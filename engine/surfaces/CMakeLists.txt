# Teem's own CMake package imports its command-line tools too.
find_library(TEEM_LIBRARY teem REQUIRED)
tomoseg_library(surfaces SOURCES mesh_file.cc mesher.cc PUBLIC tomoseg_core
                PRIVATE tomoseg_cpu_executor ${TEEM_LIBRARY})
