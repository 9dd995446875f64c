tomoseg_library(seeds SOURCES evidence.cc placement.cc seeding.cc slices.cc PUBLIC tomoseg_core)
