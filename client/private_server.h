#pragma once

#include <filesystem>
#include <string>

#include "base/file.h"

namespace tomoseg {

/// A server for this user alone, which runs for as long as any process holds one of these. Commands
/// that run at once share it, and with it the machine's memory and GPUs; their jobs queue.
class PrivateServer {
 public:
  /// Starts the server unless it is running.
  explicit PrivateServer(std::filesystem::path data_folder);
  /// The last holder waits for the server to end.
  ~PrivateServer();

  /// Valid in this process while this lives.
  std::string Address() const;
  /// Starts the server again if it has died.
  void Revive() { Start(/*cancel_unfinished=*/false); }

 private:
  void Start(bool cancel_unfinished);
  File OpenLock(const char* name) const;

  std::filesystem::path folder_;
  File directory_;
  File membership_;
  /// The server, if this process started it.
  pid_t child_ = 0;
};

}  // namespace tomoseg
