#include "engine/walk/hit_writer.h"

#include <utility>

namespace tomoseg {

void HitWriter::Write(Label label, bool subtracted, std::vector<KeptRun> runs,
                      HostBuffer<uint64_t> words) {
  constexpr size_t kMostPending = 6;
  WaitUntilPending(kMostPending - 1);
  auto write = [&sink = sink_, label, subtracted, runs = std::move(runs), words = std::move(words),
                previous =
                    pending_.empty() ? std::shared_future<void>() : pending_.back()]() mutable {
    // Let go of it, or each chunk would keep all before it in memory.
    if (previous.valid()) std::exchange(previous, {}).get();
    WriteHitChunk(sink, {label, subtracted, runs, words});
  };
  pending_.emplace_back(std::async(std::launch::async, std::move(write)));
}

void HitWriter::Finish() { WaitUntilPending(0); }

void HitWriter::WaitUntilPending(size_t most) {
  for (; pending_.size() > most; pending_.pop_front()) pending_.front().get();
}

}  // namespace tomoseg
