#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "engine/cpu/executor.h"
#include "engine/io/formats.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/palette.h"
#include "engine/io/stacks/stack.h"

namespace tomoseg::stacks {
namespace {

void CheckAlike(std::span<const Page> pages) {
  const PageFormat& first = pages.front().format;
  const auto odd = std::ranges::find_if(pages, [&](const Page& p) { return p.format != first; });
  if (odd == pages.end()) return;
  throw Refusal(fmt::format("the slices differ in size or type: slice 0 is {} and slice {} is {}",
                            ToString(first), odd - pages.begin(), ToString(odd->format)));
}

class StackSource final : public VolumeSource {
 public:
  StackSource(Stack stack, int channel) : stack_(std::move(stack)), channel_(channel) {
    CheckAlike(stack_.pages);
    colouring_ = ColouringOf(stack_.pages);
    if (stack_.palette) colouring_.palette = *stack_.palette;
    const PageFormat& format = stack_.pages.front().format;
    const bool drops_alpha = format.has_alpha && stack_.sample_role == Role::kChannel;
    samples_ = format.samples - (drops_alpha ? 1 : 0);
    stack_.axes.insert(stack_.axes.begin(), {stack_.sample_role, samples_});

    info_.shape.size = {format.width, format.height, stack_.Size(Role::kSlice),
                        stack_.Size(Role::kTime)};
    info_.geometry = GeometryOf(stack_.calibration, info_.shape, stack_.notes);
    info_.type = format.type;
    if (IsScaled()) {
      const bool is_signed =
          format.type == VoxelType::kUint16 && stack_.slope == 1 && stack_.intercept == INT16_MIN;
      info_.type = is_signed ? VoxelType::kInt16 : VoxelType::kFloat32;
    }
    CheckPlausible(info_, stack_.Size(Role::kChannel));
  }

  const VolumeInfo& info() const override { return info_; }
  int channels() const override { return stack_.Size(Role::kChannel); }
  std::vector<std::string> notes() const override { return stack_.notes; }

  void Read(std::span<std::byte> slab) override {
    const int64_t plane_bytes = info_.shape.Stride(2) * BytesPer(info_.type);
    const int64_t planes = std::ssize(slab) / plane_bytes;
    ParallelRanges(planes, [&](int64_t first, int64_t end) {
      for (int64_t plane = first; plane < end; ++plane) {
        ReadPlane(next_plane_ + plane, slab.subspan(plane * plane_bytes, plane_bytes));
      }
    });
    next_plane_ += planes;
  }

  /// A palette has a colour for every value, so only reading the voxels tells which are labels.
  Legend legend() const override {
    if (legend_) return *legend_;
    Legend legend = LegendIn(stack_.remarks);
    const Palette& palette = colouring_.palette;
    const bool is_index = info_.type == VoxelType::kUint8 || info_.type == VoxelType::kUint16;
    if (is_index && channels() == 1 && IsForLabels(palette) && palette != PaletteOf(legend)) {
      const std::vector<uint8_t> used = ValuesInUse();
      for (size_t label = 1; label < palette.size(); ++label) {
        if (used[label] != 0) legend[label].colour = palette[label];
      }
    }
    return legend_.emplace(std::move(legend));
  }

 private:
  bool IsScaled() const { return stack_.slope != 1 || stack_.intercept != 0; }

  /// `plane` counts through z and then time.
  void ReadStored(int64_t plane, std::span<std::byte> to) const {
    std::array<int64_t, 3> place = {plane % info_.shape[2], plane / info_.shape[2], channel_};
    int64_t index = 0;
    int64_t stride = 1;
    for (const Axis& axis : stack_.axes) {
      int64_t& along = place[static_cast<int>(axis.role)];
      index += along % axis.size * stride;
      along /= axis.size;
      stride *= axis.size;
    }
    const Page& page = stack_.pages.at(index / samples_);
    page.read(page, index % samples_, to);
    if (!colouring_.needs_greys || !page.palette) return;
    for (std::byte& value : to) {
      const auto entry = static_cast<size_t>(value);
      value = entry < page.palette->size() ? std::byte{(*page.palette)[entry][0]} : std::byte{};
    }
  }

  void ReadPlane(int64_t plane, std::span<std::byte> to) const {
    if (!IsScaled()) return ReadStored(plane, to);
    VisitVoxelType(stack_.pages.front().format.type, [&]<typename Stored>(Stored) {
      HostBuffer<Stored> stored(info_.shape.Stride(2));
      ReadStored(plane, std::as_writable_bytes(std::span(stored)));
      if (info_.type == VoxelType::kInt16) {
        std::ranges::transform(stored, reinterpret_cast<int16_t*>(to.data()),
                               [](Stored value) { return value + INT16_MIN; });
      } else {
        std::ranges::transform(stored, reinterpret_cast<float*>(to.data()), [&](double value) {
          return static_cast<float>(value * stack_.slope + stack_.intercept);
        });
      }
    });
  }

  std::vector<uint8_t> ValuesInUse() const {
    std::vector<uint8_t> used(kLabelCount);
    const auto mark = [&]<typename Stored>(Stored) {
      HostBuffer<Stored> values(info_.shape.Stride(2));
      for (int64_t plane = 0; plane < info_.shape[2] * info_.shape[3]; ++plane) {
        ReadStored(plane, std::as_writable_bytes(std::span(values)));
        for (const Stored value : values) used[value] = 1;
      }
    };
    info_.type == VoxelType::kUint8 ? mark(uint8_t{}) : mark(uint16_t{});
    return used;
  }

  /// Its first axis is that of the samples.
  Stack stack_;
  int channel_;
  Colouring colouring_;
  /// Of a page, less alpha.
  int samples_;
  VolumeInfo info_;
  int64_t next_plane_ = 0;
  mutable std::optional<Legend> legend_;
};

}  // namespace

std::unique_ptr<VolumeSource> OpenStack(Stack stack, int channel) {
  return std::make_unique<StackSource>(std::move(stack), channel);
}

}  // namespace tomoseg::stacks
