#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace tomoseg {

/// The path of one of our programs, which are installed side by side.
std::filesystem::path SiblingProgram(const std::string& name);

/// The folder for tomoseg's data of this user, by the XDG convention.
std::filesystem::path UserDataFolder();

/// Starts the program `arguments[0]` in a session of its own, out of the reach of Ctrl-C.
/// `descriptors` maps each of the child's descriptors to ours; others above 2 are closed.
pid_t Spawn(const std::vector<std::string>& arguments, const std::map<int, int>& descriptors);

}  // namespace tomoseg
