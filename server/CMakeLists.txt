find_package(gRPC CONFIG REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(spdlog REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(civetweb CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(TBB REQUIRED)

tomoseg_library(
  store
  SOURCES store/audit_log.cc store/blobs.cc store/caches.cc store/database.cc store/disk.cc
          store/manifest.cc store/migrations.cc store/notifier.cc store/postgres.cc store/sqlite.cc
          store/store.cc
  PUBLIC tomoseg_base
  PRIVATE nlohmann_json::nlohmann_json PostgreSQL::PostgreSQL SQLite::SQLite3)

tomoseg_library(
  jobs
  SOURCES jobs/correction.cc jobs/errors.cc jobs/fleet.cc jobs/invitations.cc
          jobs/job_table.cc jobs/jobs.cc
          jobs/pacs_table.cc jobs/queue.cc jobs/readings.cc jobs/recovery.cc jobs/schedule.cc
          jobs/spec.cc jobs/supervisor_link.cc
  PUBLIC tomoseg_store tomoseg_messages)

tomoseg_library(metrics SOURCES metrics/http_server.cc metrics/metrics.cc PUBLIC tomoseg_jobs
                PRIVATE prometheus-cpp::core civetweb::civetweb)

tomoseg_library(
  supervisor
  SOURCES supervisor/cgroup.cc supervisor/keeper.cc supervisor/machine.cc supervisor/supervisor.cc
  PUBLIC tomoseg_jobs PRIVATE spdlog::spdlog)

tomoseg_library(access SOURCES access/quotas.cc access/tokens.cc PUBLIC tomoseg_store
                PRIVATE spdlog::spdlog)

tomoseg_library(
  rpc
  SOURCES rpc/authenticator.cc rpc/blob_service.cc rpc/gate.cc rpc/job_service.cc rpc/tls.cc
          rpc/transport.cc
  PUBLIC tomoseg_access tomoseg_jobs tomoseg_metrics tomoseg_services
  PRIVATE OpenSSL::Crypto spdlog::spdlog)

tomoseg_program(
  tomoseg-server
  SOURCES access_options.cc config_file.cc main.cc node_options.cc options.cc server.cc worker_plan.cc
  LIBRARIES tomoseg_pacs tomoseg_rpc tomoseg_supervisor gRPC::grpc++_reflection spdlog::spdlog)

add_subdirectory(pacs)
add_subdirectory(worker)
target_link_libraries(tomoseg-worker PRIVATE TBB::tbb)
if(NOT TOMOSEG_SANITIZE) # scripts/sanitize lends the server the ordinary ones.
  add_dependencies(tomoseg-server tomoseg-gateway tomoseg-worker)
endif()
