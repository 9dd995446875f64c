find_package(nlohmann_json REQUIRED)

add_subdirectory(carving)

tomoseg_library(
  vertebra
  SOURCES atlas.cc candidates.cc chain.cc ct_check.cc doubts.cc levels.cc marrow.cc measures.cc
          picture.cc prediction.cc spine.cc tidy.cc weights.cc
  PUBLIC tomoseg_core
  PRIVATE tomoseg_ops tomoseg_regions nlohmann_json::nlohmann_json)

# The digest makes new weights recompile the file, even under a compiler cache.
set(weights ${CMAKE_CURRENT_SOURCE_DIR}/model/weights.safetensors)
file(SHA256 ${weights} weights_digest)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${weights})
set_property(SOURCE weights.cc PROPERTY COMPILE_DEFINITIONS TOMOSEG_WEIGHTS_FILE="${weights}"
                                        TOMOSEG_WEIGHTS_SHA256="${weights_digest}")
