#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "client/cli/progress_bar.h"
#include "client/client.h"
#include "client/private_server.h"

namespace tomoseg {

/// What the user typed for each input, by role.
using InputPaths = std::map<std::string, std::filesystem::path>;

/// The server that the user named, if any.
struct NamedServer {
  std::string address;
  Credentials credentials;
};

/// Whether the input or the usage is to blame.
bool IsRefusal(const std::exception& error);

/// One command's dealings with a server: the user's own, or else a private one. Ctrl-C breaks off
/// whatever it is doing.
class Session {
 public:
  using OnSnapshot = std::function<void(const v1::Job&)>;

  explicit Session(const NamedServer& server);

  Client& client() { return *client_; }
  std::stop_token stop() const { return interrupt_.get_token(); }
  /// After this, several threads may use the session at once.
  void HideProgress() { bar_.Hide(); }

  v1::Job Submit(const v1::JobSpec& spec, std::span<const LocalInput> files);
  /// Returns the job once it has succeeded, or throws its error with the name of the file at fault.
  v1::Job Await(const std::string& id, const InputPaths& inputs = {},
                const OnSnapshot& on_snapshot = {});
  /// Submits and awaits a job, and cancels it on Ctrl-C.
  v1::Job Run(const v1::JobSpec& spec, std::span<const LocalInput> files, const InputPaths& inputs,
              const OnSnapshot& on_snapshot = {});
  void Download(const v1::Blob& blob, const File& file);

 private:
  Client::OnTransfer Showing(const std::string& activity);

  std::stop_source interrupt_;
  std::optional<PrivateServer> private_server_;
  std::optional<Client> client_;
  ProgressBar bar_;
};

}  // namespace tomoseg
