#pragma once

// What a seeded job leaves for its corrections. Both folders lie in the job's scratch folder.

#include <optional>

#include "server/worker/task.h"

namespace tomoseg {

/// The store keeps it when the job succeeds.
inline constexpr const char* kCacheFolder = "cache";
/// In a correction, links to the earlier job's cache, unless that is gone.
inline constexpr const char* kEarlierCacheFolder = "earlier";

/// Makes the job's cache, which is empty.
void StartCache(const Task& task);
inline Scratch CacheOf(const Task& task) { return task.scratch.Folder(kCacheFolder); }

/// Nothing if there is none, or it cannot be trusted. Its files must never be written to.
std::optional<Scratch> EarlierCache(const Task& task);

}  // namespace tomoseg
