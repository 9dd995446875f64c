#pragma once

// One run of a HitCounter as a string of bits, lowest first. Each group of 32 voxels has 6 bits
// that are 0 if none was hit, and otherwise a width plus one; then a bit for each voxel that says
// whether it was hit, and for each that was its hits minus one in that width.

#include <cstdint>

#include "engine/core/host_device.h"
#include "engine/walk/batch.h"

namespace tomoseg::hit_packing {

inline constexpr int kGroupVoxels = 32;
inline constexpr int kWidthBits = 6;
inline constexpr int kWordBits = 64;

/// The number of the lowest bit that is set; one is.
TOMOSEG_HOST_DEVICE inline int LowestBit(uint32_t mask) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(mask)) - 1;
#else
  return __builtin_ctz(mask);
#endif
}

class BitWriter {
 public:
  TOMOSEG_HOST_DEVICE explicit BitWriter(uint64_t* words) : next_(words) {}

  /// `value` fits `bits`, which are at most 32.
  TOMOSEG_HOST_DEVICE void Put(uint64_t value, int bits) {
    word_ |= value << used_;
    used_ += bits;
    if (used_ < kWordBits) return;
    *next_++ = word_;
    used_ -= kWordBits;
    word_ = value >> (bits - used_);
  }
  TOMOSEG_HOST_DEVICE void Flush() {
    if (used_ > 0) *next_ = word_;
  }

 private:
  uint64_t* next_;
  uint64_t word_ = 0;
  int used_ = 0;
};

class BitReader {
 public:
  TOMOSEG_HOST_DEVICE explicit BitReader(const uint64_t* words) : next_(words) {}

  TOMOSEG_HOST_DEVICE uint32_t Take(int bits) {
    uint64_t value = word_;
    if (bits <= left_) {
      word_ >>= bits;
    } else {
      word_ = *next_++;
      value |= word_ << left_;
      word_ >>= bits - left_;
      left_ += kWordBits;
    }
    left_ -= bits;
    return static_cast<uint32_t>(value & ((uint64_t{1} << bits) - 1));
  }

 private:
  const uint64_t* next_;
  uint64_t word_ = 0;
  int left_ = 0;
};

struct Group {
  int voxels_hit = 0;
  int width = 0;

  TOMOSEG_HOST_DEVICE explicit Group(const uint32_t* hits) {
    uint32_t any = 0;
    for (int i = 0; i < kGroupVoxels; ++i) {
      const uint32_t is_hit = hits[i] != 0;
      voxels_hit += is_hit;
      any |= hits[i] - is_hit;
    }
    while (uint64_t{any} >> width != 0) ++width;
  }
};

/// How many words Pack writes.
TOMOSEG_HOST_DEVICE inline uint32_t PackedWords(const uint32_t* run) {
  int bits = 0;
  for (int first = 0; first < HitCounter::kRunVoxels; first += kGroupVoxels) {
    const Group group(run + first);
    bits += kWidthBits + (group.voxels_hit > 0 ? kGroupVoxels : 0) + group.voxels_hit * group.width;
  }
  return (bits + kWordBits - 1) / kWordBits;
}

TOMOSEG_HOST_DEVICE inline void Pack(const uint32_t* run, uint64_t* words) {
  BitWriter writer(words);
  for (const uint32_t* hits = run; hits < run + HitCounter::kRunVoxels; hits += kGroupVoxels) {
    const Group group(hits);
    writer.Put(group.voxels_hit > 0 ? group.width + 1 : 0, kWidthBits);
    if (group.voxels_hit == 0) continue;
    uint32_t mask = 0;
    for (int i = 0; i < kGroupVoxels; ++i) mask |= uint32_t{hits[i] != 0} << i;
    writer.Put(mask, kGroupVoxels);
    for (; mask != 0; mask &= mask - 1) writer.Put(hits[LowestBit(mask)] - 1, group.width);
  }
  writer.Flush();
}

/// Adds `factor` times the packed hits to `run`, modulo 2^32 as the counter itself counts.
TOMOSEG_HOST_DEVICE inline void AddPacked(const uint64_t* words, uint32_t factor, uint32_t* run) {
  BitReader reader(words);
  for (uint32_t* hits = run; hits < run + HitCounter::kRunVoxels; hits += kGroupVoxels) {
    const int width = static_cast<int>(reader.Take(kWidthBits)) - 1;
    if (width < 0) continue;
    for (uint32_t mask = reader.Take(kGroupVoxels); mask != 0; mask &= mask - 1) {
      hits[LowestBit(mask)] += factor * (reader.Take(width) + 1);
    }
  }
}

}  // namespace tomoseg::hit_packing
