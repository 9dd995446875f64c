#include "engine/walk/hit_cache.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>

#include "engine/core/random.h"
#include "engine/cpu/executor.h"

namespace tomoseg {
namespace {

/// Raise the number whenever the layout changes, or anything that changes a walk's path.
constexpr std::array<char, 16> kMagic = {"tomoseg hits 1\n"};

struct PartHeader {
  std::array<char, 16> magic = kMagic;
  uint64_t fingerprint = 0;
  /// Zero in a part that is a whole cache.
  uint64_t follows = 0;
};

/// Followed by the runs and the words. One with no runs ends the part.
struct ChunkHeader {
  uint32_t label = 0;
  uint32_t subtracted = 0;
  uint32_t runs = 0;
  uint32_t words = 0;
  uint32_t first_run = 0;
  uint32_t last_run = 0;
  uint64_t checksum = 0;
  /// Of all the above.
  uint64_t seal = 0;

  uint64_t Seal() const {
    const auto fields = std::bit_cast<std::array<uint64_t, 5>>(*this);
    return std::accumulate(fields.begin(), fields.end() - 1, uint64_t{0}, RandomBits);
  }
};

/// Enough to notice pages that a crash left unwritten, at the speed of memory.
uint64_t Checksum(const HitChunk& chunk) {
  uint64_t sum = std::reduce(chunk.words.begin(), chunk.words.end());
  for (const KeptRun run : chunk.runs) sum += std::bit_cast<uint64_t>(run);
  return sum;
}

void Write(const HitSink& sink, ChunkHeader header) {
  header.seal = header.Seal();
  sink(std::as_bytes(std::span(&header, 1)));
}

/// Takes `count` values off the front of `bytes`, or gives null if there are too few.
template <typename T>
const T* Take(std::span<const std::byte>& bytes, size_t count = 1) {
  if (bytes.size() < count * sizeof(T)) return nullptr;
  const auto* values = reinterpret_cast<const T*>(bytes.data());
  bytes = bytes.subspan(count * sizeof(T));
  return values;
}

/// Up to and with the end of a part. Returns whether that was found.
bool TakeChunks(std::span<const std::byte>& bytes, std::vector<StoredChunk>& chunks) {
  while (const auto* header = Take<ChunkHeader>(bytes)) {
    if (header->seal != header->Seal()) return false;
    if (header->runs == 0) return true;
    const auto* runs = Take<KeptRun>(bytes, header->runs);
    const auto* words = Take<uint64_t>(bytes, header->words);
    if (runs == nullptr || words == nullptr) return false;
    const HitChunk chunk{static_cast<Label>(header->label),
                         header->subtracted != 0,
                         {runs, header->runs},
                         {words, header->words}};
    chunks.push_back({chunk, header->first_run, header->last_run, header->checksum});
  }
  return false;
}

}  // namespace

void SortRuns(std::span<KeptRun> runs) {
  tbb::parallel_sort(runs.begin(), runs.end(), [](KeptRun a, KeptRun b) { return a.run < b.run; });
}

bool AreIntact(std::span<const StoredChunk> chunks) {
  std::atomic<bool> intact = true;
  CpuExecutor().ForEach(std::ssize(chunks), [&](int64_t i) {
    if (Checksum(chunks[i]) != chunks[i].checksum) intact = false;
  });
  return intact;
}

uint64_t WalkFingerprint(const VolumeInfo& image, const WalkOptions& options,
                         std::span<const Seed> seeds) {
  std::atomic<uint64_t> sum = 0;
  ParallelRanges(std::ssize(seeds), [&](int64_t begin, int64_t end) {
    sum += std::transform_reduce(seeds.begin() + begin, seeds.begin() + end, uint64_t{0},
                                 std::plus(), [](Seed s) { return RandomBits(s.index, s.label); });
  });
  uint64_t hash = sum;
  for (const int64_t size : image.shape.size) hash = RandomBits(hash, size);
  for (const double weight : AxisWeights(image)) {
    hash = RandomBits(hash, std::bit_cast<uint64_t>(weight));
  }
  for (const int value : {options.walks, options.steps, options.record_every,
                          static_cast<int>(options.seed_kind), options.channels()}) {
    hash = RandomBits(hash, value);
  }
  return hash | 1;
}

void BeginHitPart(const HitSink& sink, uint64_t fingerprint, std::optional<uint64_t> follows) {
  const PartHeader header{.fingerprint = fingerprint, .follows = follows.value_or(0)};
  sink(std::as_bytes(std::span(&header, 1)));
}

void WriteHitChunk(const HitSink& sink, const HitChunk& chunk) {
  Write(sink, {.label = chunk.label,
               .subtracted = chunk.subtracted,
               .runs = static_cast<uint32_t>(chunk.runs.size()),
               .words = static_cast<uint32_t>(chunk.words.size()),
               .first_run = chunk.runs.front().run,
               .last_run = chunk.runs.back().run,
               .checksum = Checksum(chunk)});
  sink(std::as_bytes(chunk.runs));
  sink(std::as_bytes(chunk.words));
}

void EndHitPart(const HitSink& sink) { Write(sink, {}); }

std::optional<std::vector<StoredChunk>> ReadHitCache(
    std::span<const std::span<const std::byte>> parts, uint64_t fingerprint) {
  std::vector<StoredChunk> chunks;
  uint64_t reached = 0;
  for (std::span<const std::byte> bytes : parts) {
    while (!bytes.empty()) {
      const auto* header = Take<PartHeader>(bytes);
      if (header == nullptr || header->magic != kMagic) return std::nullopt;
      if (header->follows == 0) {
        chunks.clear();
      } else if (header->follows != reached) {
        return std::nullopt;
      }
      if (!TakeChunks(bytes, chunks)) return std::nullopt;
      reached = header->fingerprint;
    }
  }
  if (reached != fingerprint) return std::nullopt;
  return chunks;
}

std::vector<StoredChunk> ChunksOfPart(std::span<const std::byte> part) {
  std::vector<StoredChunk> chunks;
  Take<PartHeader>(part);
  TakeChunks(part, chunks);
  return chunks;
}

}  // namespace tomoseg
