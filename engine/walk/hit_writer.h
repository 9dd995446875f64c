#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <vector>

#include "engine/core/host_buffer.h"
#include "engine/walk/hit_cache.h"

namespace tomoseg {

/// Writes chunks to a sink in their order while the caller goes on, so that a GPU does not wait for
/// a disk. It holds a few chunks at most.
class HitWriter {
 public:
  /// `sink` must outlive this.
  explicit HitWriter(const HitSink& sink) : sink_(sink) {}

  /// See HitChunk. Like Finish, it throws what the sink threw for an earlier chunk.
  void Write(Label label, bool subtracted, std::vector<KeptRun> runs, HostBuffer<uint64_t> words);
  /// Returns when the sink has had every chunk.
  void Finish();

 private:
  void WaitUntilPending(size_t most);

  const HitSink& sink_;
  /// Destroying these waits for them.
  std::deque<std::shared_future<void>> pending_;
};

}  // namespace tomoseg
