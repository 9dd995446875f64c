#pragma once

#include <cstdint>
#include <cstring>

#include "engine/core/host_device.h"
#include "engine/walk/batch.h"

namespace tomoseg {

/// The lane type of one walk: a GPU thread's, and the CPU's portable form. A lane type gives Uint
/// and Float with the operators + - * & ^ <, and the functions below.
struct ScalarLanes {
  static constexpr int kCount = 1;
  using Uint = uint32_t;
  using Float = float;

  TOMOSEG_HOST_DEVICE static Uint Splat(uint32_t value) { return value; }
  TOMOSEG_HOST_DEVICE static Float Splat(float value) { return value; }
  TOMOSEG_HOST_DEVICE static Uint Load(const uint32_t* lanes) { return *lanes; }
  TOMOSEG_HOST_DEVICE static void Store(Uint value, uint32_t* lanes) { *lanes = value; }
  TOMOSEG_HOST_DEVICE static Uint ShiftLeft(Uint value, int bits) { return value << bits; }
  TOMOSEG_HOST_DEVICE static Uint ShiftRight(Uint value, int bits) { return value >> bits; }
  TOMOSEG_HOST_DEVICE static Uint Select(bool condition, Uint yes, Uint no) {
    return condition ? yes : no;
  }
  /// `value` if `a` is below `b`, else 0. Both are below 2^31.
  TOMOSEG_HOST_DEVICE static Uint IfBelow(Uint a, Uint b, Uint value) { return a < b ? value : 0; }
  /// `value` if any of `bits` is set, else 0.
  TOMOSEG_HOST_DEVICE static Uint IfAny(Uint bits, Uint value) { return bits != 0 ? value : 0; }
  TOMOSEG_HOST_DEVICE static Float AsFloat(Uint bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
  }
  TOMOSEG_HOST_DEVICE static Uint AsUint(Float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
  }
  TOMOSEG_HOST_DEVICE static void Gather(const Cell* cells, const uint32_t* position, Uint& low,
                                         Uint& high) {
    const Cell cell = cells[*position];
    low = static_cast<uint32_t>(cell);
    high = static_cast<uint32_t>(cell >> 32);
  }
  template <typename T>
  TOMOSEG_HOST_DEVICE static void Prefetch(const T* /*array*/, const uint32_t* /*position*/) {}
};

}  // namespace tomoseg
