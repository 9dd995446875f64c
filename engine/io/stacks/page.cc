#include "engine/io/stacks/page.h"

#include <fmt/format.h>

#include <cstring>

#include "base/error.h"

namespace tomoseg::stacks {

std::string ToString(const PageFormat& format) {
  std::string text = fmt::format("{}x{} {}", format.width, format.height, NameOf(format.type));
  return format.samples > 1 ? fmt::format("{} with {} channels", text, format.samples) : text;
}

void PickSample(const std::byte* pixels, int sample, int samples, VoxelType type,
                std::span<std::byte> to) {
  if (samples == 1) {
    std::memcpy(to.data(), pixels, to.size());
    return;
  }
  VisitVoxelType(type, [&](auto value) {
    for (size_t at = 0; at < to.size(); at += sizeof(value)) {
      std::memcpy(&to[at], pixels + at * samples + sample * sizeof(value), sizeof(value));
    }
  });
}

void CheckPageCount(double pages) {
  if (pages <= kMostPages) return;
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("the volume has more than {} pages or slices", kMostPages));
}

}  // namespace tomoseg::stacks
