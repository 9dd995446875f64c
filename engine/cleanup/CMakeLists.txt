tomoseg_library(cleanup SOURCES cleanup.cc islands.cc pieces.cc smooth.cc vote.cc
                PUBLIC tomoseg_core PRIVATE tomoseg_regions)
