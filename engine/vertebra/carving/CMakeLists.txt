tomoseg_library(
  carving
  SOURCES admission.cc box_grid.cc chain_model.cc morphology.cc paste.cc
  PUBLIC tomoseg_core)
