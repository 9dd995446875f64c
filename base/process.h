#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/file.h"

namespace tomoseg {

/// The path of one of our programs, which are installed side by side.
std::filesystem::path SiblingProgram(const std::string& name);

/// The folder for tomoseg's data of this user, by the XDG convention.
std::filesystem::path UserDataFolder();

/// Starts the program `arguments[0]` in a session of its own, out of the reach of Ctrl-C.
/// `descriptors` maps each of the child's descriptors to ours; others above 2 are closed.
pid_t Spawn(const std::vector<std::string>& arguments, const std::map<int, int>& descriptors);

/// The end to read from and the end to write to.
std::pair<File, File> MakePipe();
/// Waits until all writers have closed the pipe.
std::string ReadToEnd(const File& pipe);

/// Blocks SIGINT, SIGTERM and SIGHUP in this thread and all that it starts later, and calls
/// `handle` on a thread of its own for each that arrives. It is called once, early in main.
void OnStopSignal(std::function<void()> handle);

}  // namespace tomoseg
