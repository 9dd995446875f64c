find_package(gRPC CONFIG REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)

tomoseg_library(store SOURCES store/blobs.cc store/caches.cc store/database.cc store/disk.cc
                store/store.cc PUBLIC tomoseg_base PRIVATE SQLite::SQLite3)

tomoseg_library(
  jobs
  SOURCES jobs/correction.cc jobs/errors.cc jobs/job_table.cc jobs/jobs.cc jobs/pacs_table.cc
          jobs/queue.cc jobs/readings.cc jobs/spec.cc
  PUBLIC tomoseg_store tomoseg_messages)

tomoseg_library(metrics SOURCES metrics/metrics.cc PUBLIC tomoseg_jobs
                PRIVATE prometheus-cpp::core prometheus-cpp::pull)

tomoseg_library(supervisor SOURCES supervisor/machine.cc supervisor/supervisor.cc
                PUBLIC tomoseg_jobs PRIVATE spdlog::spdlog)

tomoseg_library(
  rpc
  SOURCES rpc/blob_service.cc rpc/job_service.cc rpc/serve.cc
  PUBLIC tomoseg_jobs tomoseg_metrics tomoseg_services
  PRIVATE spdlog::spdlog)

tomoseg_program(
  tomoseg-server
  SOURCES config_file.cc main.cc options.cc server.cc
  LIBRARIES tomoseg_pacs tomoseg_rpc tomoseg_supervisor gRPC::grpc++_reflection spdlog::spdlog)

add_subdirectory(pacs)
add_subdirectory(worker)
add_dependencies(tomoseg-server tomoseg-worker)
