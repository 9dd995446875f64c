find_package(TIFF 4.5 REQUIRED)
find_package(pugixml REQUIRED)
find_package(nlohmann_json REQUIRED)

target_sources(
  tomoseg_io
  PRIVATE calibration.cc imagej.cc ome.cc ome_set.cc page.cc palette.cc png_file.cc reader.cc
          shaped.cc slice_names.cc stack.cc stack_source.cc tiff_directory.cc tiff_file.cc
          tiff_pixels.cc tiff_writer.cc writers.cc)
target_link_libraries(tomoseg_io PRIVATE tomoseg_cpu_executor nlohmann_json::nlohmann_json
                                         pugixml::pugixml TIFF::TIFF)
