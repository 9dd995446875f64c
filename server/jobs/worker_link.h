#pragma once

// What a supervisor and its workers agree on. They talk over a socket pair that keeps message
// bounds: the worker sends Events, and the supervisor one byte whenever there may be new work.

#include <cstdint>

namespace tomoseg {

/// The worker's end of the socket pair.
inline constexpr int kLinkDescriptor = 3;

/// The most that one job may use.
struct Capacity {
  int64_t host_bytes = 0;
  /// That of the smallest GPU, or 0 with none.
  int64_t gpu_bytes = 0;
  /// Of disk, for the cache that it leaves.
  int64_t cache_bytes = 0;
};

}  // namespace tomoseg
