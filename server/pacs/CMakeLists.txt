find_package(tomlplusplus REQUIRED)

# What the server and the gateway share. Only the gateway has DCMTK.
tomoseg_library(
  pacs
  SOURCES address.cc
          dispatcher.cc
          expiry.cc
          inbox.cc
          launcher.cc
          outbox.cc
          rules.cc
          settings.cc
          settings_table.cc
  PUBLIC tomoseg_jobs
  PRIVATE spdlog::spdlog tomlplusplus::tomlplusplus)

add_subdirectory(gateway)
