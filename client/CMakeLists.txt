tomoseg_library(client SOURCES client.cc private_server.cc PUBLIC tomoseg_services tomoseg_base)

tomoseg_program(
  tomoseg
  SOURCES cli/commands.cc cli/files.cc cli/main.cc cli/progress_bar.cc cli/session.cc
  LIBRARIES tomoseg_client)
add_dependencies(tomoseg tomoseg-server)
