#pragma once

#include <array>
#include <cstdint>

#include "engine/core/host_device.h"

namespace tomoseg::carving {

/// One row of a binary volume, a bit for each voxel. Morphology with the paper's large balls then
/// costs a few instructions for each row of the ball.
struct BitRow {
  static constexpr int kWords = 4;
  static constexpr int kBits = 64 * kWords;

  std::array<uint64_t, kWords> words = {};

  /// The row whose first `count` bits are set.
  TOMOSEG_HOST_DEVICE static BitRow First(int count) {
    BitRow row;
    for (int i = 0; i < kWords && count > 0; ++i, count -= 64) {
      row.words[i] = count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
    }
    return row;
  }

  /// The row of the x below `count` for which `holds(x)`.
  template <typename Predicate>
  TOMOSEG_HOST_DEVICE static BitRow Where(int count, const Predicate& holds) {
    BitRow row;
    for (int i = 0; i < kWords; ++i) {
      for (int bit = 0; bit < 64 && 64 * i + bit < count; ++bit) {
        row.words[i] |= uint64_t{holds(64 * i + bit)} << bit;
      }
    }
    return row;
  }

  TOMOSEG_HOST_DEVICE bool operator[](int x) const { return (words[x >> 6] >> (x & 63)) & 1; }
  TOMOSEG_HOST_DEVICE void Set(int x) { words[x >> 6] |= uint64_t{1} << (x & 63); }
  TOMOSEG_HOST_DEVICE void Clear(int x) { words[x >> 6] &= ~(uint64_t{1} << (x & 63)); }

  TOMOSEG_HOST_DEVICE bool Any() const {
    uint64_t any = 0;
    for (int i = 0; i < kWords; ++i) any |= words[i];
    return any != 0;
  }

  TOMOSEG_HOST_DEVICE BitRow operator|(BitRow other) const {
    for (int i = 0; i < kWords; ++i) other.words[i] |= words[i];
    return other;
  }
  TOMOSEG_HOST_DEVICE BitRow operator&(BitRow other) const {
    for (int i = 0; i < kWords; ++i) other.words[i] &= words[i];
    return other;
  }
  /// The bits that `other` lacks.
  TOMOSEG_HOST_DEVICE BitRow operator-(BitRow other) const {
    for (int i = 0; i < kWords; ++i) other.words[i] = words[i] & ~other.words[i];
    return other;
  }

  /// Dilated and eroded by one voxel. Beyond both ends lie zeros.
  TOMOSEG_HOST_DEVICE BitRow Grown() const { return *this | MovedUp() | MovedDown(); }
  TOMOSEG_HOST_DEVICE BitRow Shrunk() const { return *this & MovedUp() & MovedDown(); }

  /// Shifted by one voxel, towards higher and towards lower x.
  TOMOSEG_HOST_DEVICE BitRow MovedUp() const {
    BitRow moved;
    for (int i = 0; i < kWords; ++i) {
      moved.words[i] = words[i] << 1 | (i > 0 ? words[i - 1] >> 63 : 0);
    }
    return moved;
  }
  TOMOSEG_HOST_DEVICE BitRow MovedDown() const {
    BitRow moved;
    for (int i = 0; i < kWords; ++i) {
      moved.words[i] = words[i] >> 1 | (i + 1 < kWords ? words[i + 1] << 63 : 0);
    }
    return moved;
  }
};

}  // namespace tomoseg::carving
