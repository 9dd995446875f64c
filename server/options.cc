#include "server/options.h"

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "base/process.h"
#include "server/access_options.h"
#include "server/config_file.h"

namespace tomoseg {

std::optional<ServerOptions> ParseServerOptions(int argc, char** argv) {
  ServerOptions options;
  double keep_days = 0;
  double keep_audit_days = 0;
  const CLI::AsSizeValue size(/*kb_is_1000=*/true);

  CLI::App app("Segments tomographic scans for gRPC clients.", "tomoseg-server");
  app.set_version_flag("--version", TOMOSEG_VERSION);
  app.set_config("--config", "",
                 "A TOML file of these settings, named without the dashes, and then those of DICOM "
                 "networking in [pacs]");
  app.config_formatter(std::make_shared<ConfigFile>(app, options.pacs));
  app.allow_config_extras(CLI::config_extras_mode::error);
  app.add_option(
         "--listen", options.listen,
         "Serve on TCP; without --tokens or --client-ca, to all who reach it. The "
         "default is the socket run/socket in the data folder, which only this user can reach")
      ->type_name("HOST:PORT");
  app.add_option("--metrics", options.metrics, "Serve /metrics, /livez and /readyz over plain HTTP")
      ->type_name("HOST:PORT");
  app.add_option("--data", options.data_folder,
                 "Where jobs and files are kept [$XDG_DATA_HOME/tomoseg/server]")
      ->type_name("FOLDER");
  app.add_option("--device", options.device,
                 "cpu leaves the GPUs alone; cuda insists on one [auto]")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  app.add_option("--file-workers", options.file_workers, "Processes that read and write files [2]")
      ->check(CLI::Range(1, 256));
  app.add_option("--max-queue", options.max_queue, "The most unfinished jobs [10000]")
      ->check(CLI::Range(1, INT32_MAX));
  app.add_option("--max-file-size", options.max_file_bytes, "The largest upload [64GiB]")
      ->transform(size);
  app.add_option("--max-memory", options.max_memory_bytes,
                 "The most host memory for one job [85% of the machine's or the container's]")
      ->transform(size);
  const CLI::Option* min_free =
      app.add_option("--min-free", options.min_free_bytes,
                     "Refuse new data that would leave less free disk than this [1GiB]")
          ->transform(size);
  app.add_option("--keep-days", keep_days, "Remove jobs this long after they end [never]")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--keep-size", options.retention.max_bytes,
                 "Remove the oldest ended jobs while the files take more than this [never]")
      ->transform(size);
  app.add_option("--keep-audit-days", keep_audit_days,
                 "Remove a day's audit log this long after its last line [never]")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--cache-size", options.retention.max_cache_bytes,
                 "The most disk for the caches that make corrections quick; 0 keeps none [10GiB]")
      ->transform(size);
  AddAccessOptions(app, options.access);
  AddNodeOptions(app, options.node);
  // For the `tomoseg` command: serve until the last local client has gone.
  app.add_flag("--private", options.is_private)->group("");
  app.add_flag("--cancel-unfinished", options.cancel_unfinished)->group("");

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw Refusal(error.what());
  }
  if (options.node.Has(Role::kApi)) {
    CheckAccess(options.listen, options.access);
  } else {
    options.access = {};  // It may share the API's configuration, and lack its secrets.
  }
  if (options.is_private) options.node.database_url.clear();
  CheckNodeOptions(options.node, {argv, argv + argc}, !options.listen.empty(),
                   !options.pacs.settings.peers.empty());
  // A command's own server has no one else's work to keep room for.
  if (options.is_private && min_free->empty()) options.min_free_bytes = 0;
  if (options.is_private) keep_audit_days = 7;
  options.retention.max_age_s = keep_days * 24 * 3600;
  options.retention.max_audit_age_s = keep_audit_days * 24 * 3600;
  if (options.node.OnlyAdministers()) return options;
  options.data_folder = options.data_folder.empty()
                            ? UserDataFolder() / "server"
                            : std::filesystem::absolute(options.data_folder);
  return options;
}

}  // namespace tomoseg
