#pragma once

#include <string>

#include "server/access/settings.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace tomoseg {

void AddAccessOptions(CLI::App& app, AccessSettings& settings);

/// Throws a Refusal unless it is safe, or said to be meant, to serve at `listen` with `settings`.
/// An empty address stands for the Unix socket.
void CheckAccess(const std::string& listen, const AccessSettings& settings);

}  // namespace tomoseg
