#pragma once

// A worker's end of the link that worker_link.h describes.

#include <functional>
#include <string>

#include "server/jobs/event.h"

namespace tomoseg {

void TellSupervisor(const Event& event);

/// Waits for the supervisor to ring, or a while. False if it has gone, or after StopListening.
bool AwaitRing();
void StopListening();

/// Sends what `pulse` returns twice a second, until the process ends, which it does if `pulse`
/// throws. The supervisor kills a worker that falls silent.
void StartPulse(std::function<Event()> pulse = [] { return Event{Event::Type::kPulse}; });

/// The database of the server that started this process. Empty for SQLite.
std::string InheritedDatabaseUrl();

}  // namespace tomoseg
