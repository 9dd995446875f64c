tomoseg_library(
  fusion
  SOURCES appearance.cc assessment.cc examples.cc lattice_seeds.cc memory.cc outlines.cc packing.cc
          painter.cc plan.cc slab.cc weights.cc
  PUBLIC tomoseg_regions tomoseg_walk)
target_compile_options(tomoseg_fusion PRIVATE -fno-math-errno -fno-trapping-math)
