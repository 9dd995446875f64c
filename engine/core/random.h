#pragma once

#include <cstdint>

#include "engine/core/host_device.h"

namespace tomoseg {

/// 64 random bits that depend on `key` and `counter` alone, so that no result depends on the order
/// of work (SplitMix64: Steele, Lea and Flood 2014).
TOMOSEG_HOST_DEVICE inline uint64_t RandomBits(uint64_t key, uint64_t counter) {
  const auto mix = [](uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  };
  constexpr uint64_t kGolden = 0x9e3779b97f4a7c15;
  return mix(mix(key + kGolden) + kGolden * (counter + 1));
}

/// Uniform in [0, 1).
TOMOSEG_HOST_DEVICE inline float RandomUnit(uint64_t key, uint64_t counter) {
  return static_cast<float>(RandomBits(key, counter) >> 40) * 0x1p-24F;
}

}  // namespace tomoseg
