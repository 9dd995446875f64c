#include "server/pacs/launcher.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"

namespace tomoseg::pacs {
namespace {

/// The same file under a number that placing the gateway's descriptors does not overwrite.
File Lifted(const File& file) {
  return File(static_cast<int>(
      CheckErrno(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, kListenerDescriptor + 1),
                 "cannot copy a descriptor")));
}

}  // namespace

Launcher::Launcher(const Configuration& configuration, const Limits& limits)
    : settings_(Lifted(File(static_cast<int>(
          CheckErrno(memfd_create("settings", MFD_CLOEXEC), "cannot make a file in memory"))))),
      command_{{SiblingProgram("tomoseg-gateway"), "--config=" + configuration.file.string(),
                fmt::format("--max-queue={}", limits.max_queue),
                fmt::format("--max-file-size={}", limits.max_file_bytes),
                fmt::format("--min-free={}", limits.min_free_bytes)},
               {{kSettingsDescriptor, settings_.descriptor()}}} {
  settings_.Append(AsBytes(configuration.toml));
  CheckGateway();
  const Settings& settings = configuration.settings;
  if (!settings.listen) return;
  listener_ = Lifted(Listen(*settings.listen));
  command_.descriptors[kListenerDescriptor] = listener_.descriptor();
  spdlog::info("DICOM on {}:{} as {}{}", settings.listen->host, PortOf(listener_),
               settings.ae_title, settings.tls ? ", over TLS" : "");
}

void Launcher::CheckGateway() const {
  auto [reading, writing] = MakePipe();
  Command check = command_;
  check.arguments.emplace_back("--check");
  check.descriptors[STDERR_FILENO] = writing.descriptor();
  const pid_t pid = Spawn(check.arguments, check.descriptors);
  writing = {};
  const std::string complaint = ReadToEnd(reading);
  int status = 0;
  if (waitpid(pid, &status, 0) == pid && status == 0) return;
  throw Refusal(complaint.empty() ? "tomoseg-gateway does not start"
                                  : complaint.substr(0, complaint.find('\n')));
}

}  // namespace tomoseg::pacs
