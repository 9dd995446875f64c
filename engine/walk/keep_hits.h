#pragma once

// Between a counter on the device and the chunks of a cache.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "engine/core/executor.h"
#include "engine/walk/batch.h"
#include "engine/walk/hit_cache.h"
#include "engine/walk/hit_packing.h"
#include "engine/walk/hit_writer.h"
#include "engine/walk/hits.h"

namespace tomoseg {

/// The runs that hold hits, in rising order, with how many words each packs into.
template <Executor E>
HostBuffer<KeptRun> MeasureRuns(E& executor, const HitCounter& counter) {
  auto buffer = executor.template Allocate<KeptRun>(executor.Read(counter.listed_count));
  KeptRun* runs = buffer.data();
  executor.ForEach(buffer.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const uint32_t run = counter.listed_runs[i];
    runs[i] = {run, hit_packing::PackedWords(counter.HitsOf(run))};
  });
  HostBuffer<KeptRun> measured = executor.ToHost(std::move(buffer));
  SortRuns(measured);
  return measured;
}

template <Executor E>
HostBuffer<uint64_t> PackRuns(E& executor, const HitCounter& counter,
                              std::span<const KeptRun> host_runs, int64_t word_count) {
  const auto borrowed = executor.Borrow(host_runs);
  const KeptRun* runs = borrowed.data();
  auto buffer = executor.template Allocate<uint64_t>(word_count);
  uint64_t* words = buffer.data();
  executor.ForEach(host_runs.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    hit_packing::Pack(counter.HitsOf(runs[i].run), words + runs[i].words);
  });
  return executor.ToHost(std::move(buffer));
}

/// Hands `hits` to `writer` as chunks, and does not drain them.
template <Executor E>
void KeepHits(E& executor, LabelHits<E>& hits, Label label, bool subtracted, HitWriter& writer) {
  // A small share of what a label that fills the image takes, so that a correction can skip most.
  const auto chunk_words = std::clamp<uint32_t>(hits.run_count(), 1 << 7, 1 << 20);
  const HitCounter counter = hits.counter();
  const HostBuffer<KeptRun> runs = MeasureRuns(executor, counter);
  for (const KeptRun* next = runs.begin(); next != runs.end();) {
    std::vector<KeptRun> some;
    uint32_t word_count = 0;
    for (; next != runs.end() && word_count < chunk_words; ++next) {
      some.push_back({next->run, word_count});
      word_count += next->words;
    }
    HostBuffer<uint64_t> words = PackRuns(executor, counter, some, word_count);
    writer.Write(label, subtracted, std::move(some), std::move(words));
  }
}

/// Adds `chunk` to the counter, in the runs for which `is_wanted`, on the device, is not 0.
template <Executor E>
void AddKeptHits(E& executor, const HitChunk& chunk, const uint8_t* is_wanted,
                 const HitCounter& counter) {
  const auto borrowed_runs = executor.Borrow(chunk.runs);
  const auto borrowed_words = executor.Borrow(chunk.words);
  const KeptRun* runs = borrowed_runs.data();
  const uint64_t* words = borrowed_words.data();
  const uint32_t factor = chunk.subtracted ? UINT32_MAX : 1;
  executor.ForEach(chunk.runs.size(), [=] TOMOSEG_HOST_DEVICE(int64_t i) {
    const KeptRun kept = runs[i];
    if (is_wanted[kept.run] == 0) return;
    hit_packing::AddPacked(words + kept.words, factor, counter.HitsOf(kept.run));
    counter.List<typename E::Atomics>(kept.run);
  });
}

}  // namespace tomoseg
