#include "server/node_options.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "server/store/postgres.h"

namespace tomoseg {

void AddNodeOptions(CLI::App& app, NodeOptions& options) {
  static const std::map<std::string, Role> kRoles = {
      {"api", Role::kApi}, {"worker", Role::kWorker}, {"gateway", Role::kGateway}};
  const std::string group = "Several nodes";
  app.add_option("--database", options.database_url,
                 "PostgreSQL in place of SQLite; all its nodes share one --data folder. Give the "
                 "password in PGPASSWORD or PGPASSFILE")
      ->type_name("URL")
      ->envname(kDatabaseVariable)
      ->group(group);
  app.add_option_function<std::vector<std::string>>(
         "--role",
         [&](const std::vector<std::string>& names) {
           for (const std::string& name : names) options.roles.push_back(kRoles.at(name));
         },
         "What this node does [all]")
      ->delimiter(',')
      ->check(CLI::IsMember({"api", "worker", "gateway"}))
      ->group(group);
  app.add_option("--pool", options.pool,
                 "The name that worker nodes of one size share. Jobs that fit them wait while all "
                 "of them are away [cpu, or gpu]")
      ->group(group);
  app.add_option("--forget-pool", options.pool_to_forget, "Stop waiting for this pool, and exit")
      ->group(group);
  app.add_flag("--migrate", options.only_migrates, "Bring the database up to date, and exit")
      ->group(group);
  app.add_option("--drain-seconds", options.drain_s,
                 "On SIGTERM, the time for workers to finish before their jobs are handed back "
                 "[20 with --database, else 0]")
      ->check(CLI::Range(0.0, 1e6));
  app.add_option("--lease-seconds", options.lease_s,
                 "A worker that is silent for this long is taken for dead [30]")
      ->check(CLI::Range(2.0, 3600.0));
  app.add_option("--max-lost-workers", options.max_lost_workers,
                 "A job fails when it has lost this many workers [3]")
      ->check(CLI::Range(1, 1000));
}

void CheckNodeOptions(const NodeOptions& options, const std::vector<std::string_view>& arguments,
                      bool listens, bool has_peers) {
  const std::string& url = options.database_url;
  const bool administers = options.OnlyAdministers();
  if (url.empty()) {
    if (administers || !options.Has(Role::kApi) || !options.Has(Role::kWorker) ||
        (has_peers && !options.Has(Role::kGateway))) {
      throw Refusal("--role, --migrate and --forget-pool are for several nodes: add --database");
    }
    return;
  }
  const auto shows_url = [&](std::string_view argument) { return argument.ends_with(url); };
  if (HoldsPassword(url) && std::ranges::any_of(arguments, shows_url)) {
    throw Refusal(
        "anyone on this machine can read a command line: give the database's password in "
        "PGPASSWORD or PGPASSFILE, or its URL in TOMOSEG_DATABASE");
  }
  if (administers) return;
  if (options.Has(Role::kApi) && !listens) {
    throw Refusal("with --database, the role api needs --listen");
  }
  if (options.roles == std::vector{Role::kGateway} && !has_peers) {
    throw Refusal("the role gateway needs a --config with peers in [pacs]");
  }
}

}  // namespace tomoseg
