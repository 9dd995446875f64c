tomoseg_library(methods SOURCES auto.cc vertebrae.cc
                PUBLIC tomoseg_walk tomoseg_fusion tomoseg_shape tomoseg_vertebra tomoseg_carving)
