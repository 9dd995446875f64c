#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "base/file.h"
#include "server/pacs/settings.h"
#include "server/supervisor/supervisor.h"

namespace tomoseg::pacs {

/// The gateway reads its settings, as TOML, from the first, and accepts callers on the second.
inline constexpr int kSettingsDescriptor = 4;
inline constexpr int kListenerDescriptor = 5;

/// The [pacs] part of a configuration file.
struct Configuration {
  std::filesystem::path file;
  std::string toml;
  Settings settings;
};

/// The server's limits, which hold for the gateway too.
struct Limits {
  int64_t max_queue = 0;
  int64_t max_file_bytes = 0;
  int64_t min_free_bytes = 0;
};

/// What the server keeps for all the gateways that it starts in turn. They thus have the same
/// settings even if the file is edited, and callers wait while one is being replaced.
class Launcher {
 public:
  /// Throws a Refusal if the address cannot be had or the TLS files cannot be used.
  Launcher(const Configuration& configuration, const Limits& limits);

  const Command& command() const { return command_; }

 private:
  void CheckGateway() const;

  File settings_;
  File listener_;
  Command command_;
};

}  // namespace tomoseg::pacs
