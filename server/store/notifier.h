#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "base/file.h"

namespace tomoseg {

/// Passes short messages between the nodes of a PostgreSQL database, with LISTEN and NOTIFY. They
/// may be lost, and equal ones merged, so they can only say that something is worth a look.
class Notifier {
 public:
  /// `receive` is given each message of the other nodes, on a thread of this object's.
  Notifier(std::string url, std::function<void(const std::string&)> receive);
  ~Notifier();

  /// Never waits. Thread-safe.
  void Send(std::string message);

 private:
  void Converse(const std::stop_token& stop);
  std::set<std::string> TakeUnsent();

  std::string url_;
  std::function<void(const std::string&)> receive_;
  std::mutex mutex_;
  std::set<std::string> unsent_;
  File wake_;
  std::jthread thread_;
};

}  // namespace tomoseg
