#include "client/private_server.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <stdexcept>
#include <thread>

#include "base/error.h"
#include "base/process.h"
#include "base/server_folder.h"

namespace tomoseg {
namespace {

std::filesystem::path ServerProgram() { return SiblingProgram("tomoseg-server"); }

std::string LastLine(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::string last;
  for (std::string line; std::getline(file, line);) last = line;
  return last;
}

}  // namespace

PrivateServer::PrivateServer(std::filesystem::path data_folder) : folder_(std::move(data_folder)) {
  if (!std::filesystem::exists(ServerProgram())) {
    throw Refusal(
        "there is no tomoseg-server beside this program: install it to compute here, or name a "
        "running server with --server HOST:PORT");
  }
  MakePrivateFolder(folder_);
  directory_ = File(folder_);
  membership_ = OpenLock(server_folder::kClientsLock);
  // Waits out a server that is ending.
  membership_.Acquire(File::Lock::kShared);
  // With no other client, unfinished jobs are from before a crash and nobody waits for them.
  Start(/*cancel_unfinished=*/!membership_.IsSharedByOthers());
}

PrivateServer::~PrivateServer() {
  try {
    membership_ = {};
    const File clients = OpenLock(server_folder::kClientsLock);
    const File server = OpenLock(server_folder::kServerLock);
    for (int waited_ms = 0; waited_ms < 2000; ++waited_ms) {
      if (clients.IsSharedByOthers() || !server.IsLockedByOthers()) break;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (child_ != 0 && !server.IsLockedByOthers()) waitpid(child_, nullptr, 0);
  } catch (const std::system_error&) {
    return;  // The folder has been removed, so there is nothing to wait for.
  }
}

File PrivateServer::OpenLock(const char* name) const {
  return File(folder_ / name, O_RDWR | O_CREAT);
}

std::string PrivateServer::Address() const {
  // A socket's path may have only about 100 bytes, and the folder's can be longer.
  return fmt::format("unix:/proc/self/fd/{}/{}", directory_.descriptor(), server_folder::kSocket);
}

void PrivateServer::Start(bool cancel_unfinished) {
  if (OpenLock(server_folder::kServerLock).IsLockedByOthers()) return;
  std::vector<std::string> arguments = {ServerProgram(), "--private", "--data=" + folder_.string(),
                                        "--keep-days=7", "--keep-size=10GiB"};
  if (cancel_unfinished) arguments.emplace_back("--cancel-unfinished");
  // None of our streams: a caller that reads them must not wait for the server.
  const File nothing("/dev/null");
  const File log(folder_ / "server.log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  auto [ready, ready_signal] = MakePipe();
  child_ = Spawn(arguments, {{STDIN_FILENO, nothing.descriptor()},
                             {STDOUT_FILENO, log.descriptor()},
                             {STDERR_FILENO, log.descriptor()},
                             {server_folder::kReadyDescriptor, ready_signal.descriptor()}});
  ready_signal = {};
  ReadToEnd(ready);
  if (!OpenLock(server_folder::kServerLock).IsLockedByOthers()) {
    throw std::runtime_error("the private server did not start: " +
                             LastLine(folder_ / "server.log"));
  }
}

}  // namespace tomoseg
