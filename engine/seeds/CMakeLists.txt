tomoseg_library(
  seeds
  SOURCES crop.cc dense_labels.cc difference.cc evidence.cc label_file.cc missing_labels.cc order.cc
          placement.cc projection.cc seeding.cc selection.cc slices.cc
  PUBLIC tomoseg_core tomoseg_regions
  PRIVATE TBB::tbb)
