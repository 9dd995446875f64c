#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/jobs/queue.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace tomoseg {

enum class Role { kApi, kWorker, kGateway };

/// The settings that matter among several nodes; node_options.cc explains each.
struct NodeOptions {
  /// Empty for SQLite. It may hold a password, and so is never shown.
  std::string database_url;
  /// Empty for all.
  std::vector<Role> roles;
  std::string pool;
  std::optional<double> drain_s;
  double lease_s = QueueOptions().lease_s;
  int max_lost_workers = QueueOptions().max_lost_workers;
  bool only_migrates = false;
  std::string pool_to_forget;

  /// Whether the program changes the database and exits.
  bool OnlyAdministers() const { return only_migrates || !pool_to_forget.empty(); }
  bool Has(Role role) const { return roles.empty() || std::ranges::count(roles, role) > 0; }
};

void AddNodeOptions(CLI::App& app, NodeOptions& options);

/// Throws a Refusal if they do not go together, or with the rest of the command line.
void CheckNodeOptions(const NodeOptions& options, const std::vector<std::string_view>& arguments,
                      bool listens, bool has_peers);

}  // namespace tomoseg
