#include "base/process.h"

#include <spawn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "base/error.h"

namespace tomoseg {

std::filesystem::path SiblingProgram(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(name);
}

std::filesystem::path UserDataFolder() {
  if (const char* data = std::getenv("XDG_DATA_HOME"); data != nullptr && *data != '\0') {
    return std::filesystem::absolute(data) / "tomoseg";
  }
  if (const char* home = std::getenv("HOME")) {
    return std::filesystem::absolute(home) / ".local/share/tomoseg";
  }
  throw Refusal("there is no folder for tomoseg's data: set HOME or XDG_DATA_HOME");
}

pid_t Spawn(const std::vector<std::string>& arguments, const std::map<int, int>& descriptors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int first_unused = STDERR_FILENO + 1;
  for (const auto& [theirs, ours] : descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    first_unused = std::max(first_unused, theirs + 1);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::vector<char*> argv(arguments.size() + 1);
  std::ranges::transform(arguments, argv.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  pid_t pid = 0;
  const int error = posix_spawn(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), "cannot start " + arguments[0]);
  }
  return pid;
}

std::pair<File, File> MakePipe() {
  std::array<int, 2> ends{};
  CheckErrno(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  return {File(ends[0]), File(ends[1])};
}

std::string ReadToEnd(const File& pipe) {
  std::string text;
  std::array<char, 256> buffer{};
  while (const int64_t count =
             CheckErrno(TEMP_FAILURE_RETRY(read(pipe.descriptor(), buffer.data(), buffer.size())),
                        "cannot read a pipe")) {
    text.append(buffer.data(), count);
  }
  return text;
}

void OnStopSignal(std::function<void()> handle) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Under nohup a hang-up stays ignored.
  struct sigaction hang_up{};
  sigaction(SIGHUP, nullptr, &hang_up);
  if (hang_up.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals, handle = std::move(handle)] {
    for (int number = 0; sigwait(&signals, &number) == 0;) handle();
  }).detach();
}

}  // namespace tomoseg
