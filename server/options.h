#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "server/access/settings.h"
#include "server/jobs/jobs.h"
#include "server/node_options.h"
#include "server/pacs/launcher.h"

namespace tomoseg {

/// options.cc explains each setting where it is read.
struct ServerOptions {
  std::string listen;
  std::string metrics;
  std::filesystem::path data_folder;
  std::string device = "auto";
  int file_workers = 2;
  int64_t max_queue = Admission().max_unfinished_jobs;
  int64_t max_file_bytes = int64_t{64} << 30;
  int64_t min_free_bytes = int64_t{1} << 30;
  int64_t max_memory_bytes = 0;
  Retention retention;
  pacs::Configuration pacs;
  NodeOptions node;
  AccessSettings access;

  bool is_private = false;
  bool cancel_unfinished = false;
};

/// Nothing if help or the version was asked for, and has been printed. Throws a Refusal for
/// anything wrong.
std::optional<ServerOptions> ParseServerOptions(int argc, char** argv);

}  // namespace tomoseg
