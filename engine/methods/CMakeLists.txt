tomoseg_library(methods SOURCES vertebrae.cc
                PUBLIC tomoseg_walk tomoseg_shape tomoseg_vertebra tomoseg_carving)
