// Times the CPU's hot kernels beside plain loops that do only what limits each of them. Rates are
// for one core, by CPU time.

#include <fmt/format.h>

#include <algorithm>
#include <ctime>
#include <numeric>
#include <vector>

#include "engine/core/random.h"
#include "engine/cpu/engine.h"
#include "engine/cpu/executor.h"
#include "engine/fusion/appearance.h"
#include "engine/ops/phantom.h"
#include "tests/support/seedings.h"

namespace tomoseg {
namespace {

/// Makes the compiler assume that `value` is read and changed here.
template <typename T>
void Escape(T& value) {
  asm volatile("" : : "r"(&value) : "memory");
}

/// In billions a second, at the best of three runs of `work`, which does `amount`.
template <typename Work>
double Rate(double amount, const Work& work) {
  std::clock_t least = INT64_MAX;
  for (int run = 0; run < 3; ++run) {
    const std::clock_t start = std::clock();
    work();
    least = std::min(least, std::clock() - start);
  }
  return amount / 1e9 * CLOCKS_PER_SEC / static_cast<double>(least);
}

void Print(const char* kernel, const char* unit, double rate, const char* limit, double most) {
  fmt::print("| {} | {:.2g} G {}/s | {}: {:.2g} | {:.0f} % |\n", kernel, rate, unit, limit, most,
             100 * rate / most);
}

void TimeNetwork() {
  constexpr int kRepeats = 2'000'000;
  constexpr int kProducts = (fusion::kFeatures + fusion::kUnits) * fusion::kUnits;
  fusion::Trunk trunk{};
  fusion::Features features{};
  const double rate = Rate(1.0 * kRepeats * kProducts, [&] {
    WithBestVectors([&] {
      for (int i = 0; i < kRepeats; ++i) {
        Escape(trunk);
        Escape(features);
        fusion::Units units = trunk(features);
        Escape(units);
      }
    });
  });
  // Enough sums at once to hide the latency of each.
  std::array<float, 96> sums{};
  const double most = Rate(1.0 * kRepeats * 32 * sums.size(), [&] {
    WithBestVectors([&] {
      auto held = sums;
      for (int i = 0; i < kRepeats * 32; ++i) {
#pragma GCC unroll 12
        for (float& sum : held) sum = sum * 0.5F + 1;
      }
      sums = held;
    });
  });
  Escape(sums);
  Print("The appearance's network", "products", rate, "multiply, then add, in registers", most);
}

void TimeBlur() {
  CpuExecutor executor;
  Raster<CpuExecutor, float> raster(executor, {512, 512, 256});
  Raster<CpuExecutor, float> spare(executor, raster.size());
  const int64_t voxels = raster.shape().Count();
  std::fill_n(raster.view().data, voxels, 1);
  const double bytes = 2.0 * voxels * sizeof(float);
  const double rate = Rate(3 * bytes, [&] { Blur(executor, raster, {1, 1, 1}, spare); });
  const double most =
      Rate(bytes, [&] { std::copy_n(raster.view().data, voxels, spare.view().data); });
  Print("Blurs, also within the flow", "bytes", rate, "memcpy", most);
}

void TimeWalks() {
  const Phantom phantom = MakePhantom();
  const Shape& shape = phantom.image.shape;
  const Seeding seeding = SliceSeeding(shape, {{.index = shape[2] / 2}}, [&](const Point& at) {
    return phantom.truth.voxels[shape.Index(at)];
  });
  const WalkOptions options =
      CompleteWalkOptions({.walks = 16, .steps = 2000}, phantom.image.View(), seeding);
  const auto engine = MakeCpuEngine();
  const double rate = Rate(1.0 * seeding.seeds.size() * options.walks * options.steps,
                           [&] { engine->Walk(phantom.image.View(), seeding.seeds, options, {}); });

  // A step reads one cell of 8 bytes, which is usually in the second cache.
  constexpr int kCells = 1 << 15;
  constexpr int kRepeats = 10'000;
  std::vector<uint64_t> cells(kCells);
  std::vector<uint16_t> order(kCells);
  for (int i = 0; i < kCells; ++i) order[i] = RandomBits(0, i) % kCells;
  const double most = Rate(1.0 * kCells * kRepeats, [&] {
    for (int i = 0; i < kRepeats; ++i) {
      Escape(cells);
      uint64_t sum = 0;
      for (const uint16_t at : order) sum += cells[at];
      Escape(sum);
    }
  });
  Print("The walks", "steps", rate, "scattered reads in 256 KB", most);
}

}  // namespace
}  // namespace tomoseg

int main() {
  fmt::print("| Kernel | Rate | Its limit | Share |\n|---|---|---|---|\n");
  tomoseg::TimeNetwork();
  tomoseg::TimeBlur();
  tomoseg::TimeWalks();
}
