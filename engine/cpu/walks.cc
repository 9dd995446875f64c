// Highway compiles this file once for each instruction set, and chooses among them at run time.

#include "engine/cpu/walks.h"

#include <array>
#include <atomic>

#include "engine/core/random.h"
#include "engine/walk/bricks.h"
#include "engine/walk/scalar_lanes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/walks.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/cache_control.h>

HWY_BEFORE_NAMESPACE();
namespace tomoseg::HWY_NAMESPACE {

#include "engine/walk/step-inl.h"

#if HWY_TARGET <= HWY_AVX2  // Better targets have lower numbers.
namespace hn = hwy::HWY_NAMESPACE;

/// See ScalarLanes.
struct Lanes {
  static constexpr hn::ScalableTag<uint32_t> kUints{};
  static constexpr hn::ScalableTag<float> kFloats{};
  static constexpr int kCount = hn::MaxLanes(kUints);
  using Uint = hn::Vec<hn::ScalableTag<uint32_t>>;
  using Float = hn::Vec<hn::ScalableTag<float>>;

  static Uint Splat(uint32_t value) { return hn::Set(kUints, value); }
  static Float Splat(float value) { return hn::Set(kFloats, value); }
  static Uint Load(const uint32_t* lanes) { return hn::LoadU(kUints, lanes); }
  static void Store(Uint value, uint32_t* lanes) { hn::StoreU(value, kUints, lanes); }
  static Uint ShiftLeft(Uint value, int bits) { return hn::ShiftLeftSame(value, bits); }
  static Uint ShiftRight(Uint value, int bits) { return hn::ShiftRightSame(value, bits); }
  static Uint Select(hn::Mask<hn::ScalableTag<float>> condition, Uint yes, Uint no) {
    return AsUint(hn::IfThenElse(condition, AsFloat(yes), AsFloat(no)));
  }
  static Uint IfBelow(Uint a, Uint b, Uint value) {
    const hn::ScalableTag<int32_t> ints;  // AVX2 compares only signed integers.
    return hn::IfThenElseZero(hn::RebindMask(kUints, hn::BitCast(ints, a) < hn::BitCast(ints, b)),
                              value);
  }
  static Uint IfAny(Uint bits, Uint value) {
    return hn::IfThenZeroElse(bits == hn::Zero(kUints), value);
  }
  static Float AsFloat(Uint bits) { return hn::BitCast(kFloats, bits); }
  static Uint AsUint(Float value) { return hn::BitCast(kUints, value); }

  /// Plain loads, since the gather instructions are slower on AMD and on patched Intel processors.
  template <typename Tag>
  static hn::Vec<Tag> LoadCells(Tag tag, const Cell* cells, const uint32_t* position) {
    constexpr size_t kHalf = hn::MaxLanes(Tag()) / 2;
    if constexpr (kHalf == 0) {
      return hn::LoadU(tag, &cells[*position]);
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag, LoadCells(half, cells, position + kHalf),
                         LoadCells(half, cells, position));
    }
  }
  static void Gather(const Cell* cells, const uint32_t* position, Uint& low, Uint& high) {
    const hn::ScalableTag<Cell> wide;
    const Uint first = hn::BitCast(kUints, LoadCells(wide, cells, position));
    const Uint second = hn::BitCast(kUints, LoadCells(wide, cells, position + kCount / 2));
    low = hn::ConcatEven(kUints, second, first);
    high = hn::ConcatOdd(kUints, second, first);
  }
  template <typename T>
  static void Prefetch(const T* array, const uint32_t* position) {
    // Reading the lanes back from memory is cheaper than extracting them from the register.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    for (int lane = 0; lane < kCount; ++lane) hwy::Prefetch(&array[position[lane]]);
  }
};

const char* InstructionSet() { return HWY_TARGET <= HWY_AVX3 ? "AVX-512" : "AVX2"; }
#else
using Lanes = ScalarLanes;

const char* InstructionSet() { return "portable"; }
#endif

constexpr int kGroups = 8;

/// The batch comes by value, so that the compiler knows that no hit changes it.
template <int Channels>
HWY_FLATTEN HWY_NOINLINE void WalkChannels(WalkBatch batch, int64_t first_walk) {
  if (batch.time_cells == nullptr) {
    Walk<Lanes, CpuExecutor::Atomics, 3, Channels, kGroups>(batch, first_walk);
  } else {
    Walk<Lanes, CpuExecutor::Atomics, 4, Channels, kGroups>(batch, first_walk);
  }
}

void WalkSideBySide(const WalkBatch& batch, int64_t first_walk) {
  (batch.channels == 1 ? WalkChannels<1> : WalkChannels<kMaxWalkChannels>)(batch, first_walk);
}

int64_t WalksAtOnce() { return int64_t{kGroups} * Lanes::kCount; }

}  // namespace tomoseg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tomoseg {

HWY_EXPORT(InstructionSet);
HWY_EXPORT(WalkSideBySide);
HWY_EXPORT(WalksAtOnce);

void RunWalks(CpuExecutor& executor, const WalkBatch& batch) {
  const int64_t at_once = HWY_DYNAMIC_DISPATCH(WalksAtOnce)();
  executor.ForEach((batch.end_walk - batch.first_walk + at_once - 1) / at_once, [&](int64_t i) {
    HWY_DYNAMIC_DISPATCH(WalkSideBySide)(batch, batch.first_walk + i * at_once);
  });
}

std::string WalkInstructionSet() { return HWY_DYNAMIC_DISPATCH(InstructionSet)(); }

}  // namespace tomoseg
#endif
