tomoseg_library(client SOURCES channel.cc client.cc credentials.cc private_server.cc
                PUBLIC tomoseg_services tomoseg_base)

find_package(nlohmann_json REQUIRED)
find_library(CSV_LIBRARY csv REQUIRED)
tomoseg_program(
  tomoseg
  SOURCES cli/batch/batch.cc cli/batch/clashes.cc cli/batch/list.cc cli/batch/receipt.cc
          cli/batch/sheet.cc cli/batch/table.cc
          cli/boxes.cc cli/commands.cc cli/files.cc cli/grammar.cc cli/label_grammar.cc cli/main.cc
          cli/outputs.cc cli/private_holder.cc cli/progress_bar.cc cli/reading_grammar.cc
          cli/session.cc cli/slice_folder.cc cli/summary.cc cli/surface_files.cc
          cli/time_point_folder.cc
  LIBRARIES tomoseg_client nlohmann_json::nlohmann_json PkgConfig::LibZip ${CSV_LIBRARY})
add_dependencies(tomoseg tomoseg-server)
