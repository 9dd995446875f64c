#pragma once

#include <memory>

#include "engine/core/volume_source.h"
#include "engine/io/stacks/page.h"

namespace tomoseg::stacks {

/// What an axis across the planes of a stack stands for.
enum class Role { kSlice, kTime, kChannel };

struct Axis {
  Role role;
  int64_t size;
};

/// Pages, and what they mean as a volume.
struct Stack {
  std::vector<Page> pages;
  /// Across the pages, the fastest first. Axes with the same role count on from one another.
  std::vector<Axis> axes;
  /// Of the samples within a page.
  Role sample_role = Role::kChannel;
  Calibration calibration;
  /// Free text, in which there may be a legend.
  std::string remarks;
  /// For the legend, if it is not that of the pages.
  std::optional<Palette> palette;
  /// A voxel's value is `slope * stored + intercept`.
  double slope = 1;
  double intercept = 0;
  std::vector<std::string> notes;

  /// Across the pages alone.
  int64_t Size(Role role) const;
};

/// The pages of a file, less thumbnails and the levels of a pyramid, as slices.
Stack PlainStack(PagedFile file);

/// What a file says of an axis that programs often misname.
struct AxisEvidence {
  /// Whether its time points have an interval, or it says that they have just one slice.
  bool means_time = false;
  /// Whether its channels have names or colours.
  bool means_channels = false;
};

/// Programs that are handed a bare stack save its slices as time points (Bio-Formats) or channels
/// (tifffile). Takes these for slices, with a note, if there are no others and nothing bears the
/// file out.
void FindSlices(const AxisEvidence& evidence, Stack& stack);

/// Whether the file is long enough for the plain pixels of `count` pages, from those of `first` on.
bool HasRoomFor(int64_t count, const Page& first);

/// Turns the only page of `stack` into `count`, whose pixels follow one another in the file.
void RepeatPage(int64_t count, Stack& stack);

/// Throws a Refusal unless `stack` has just as many pages as its description announces.
void CheckPagesAnnounced(double announced, const Stack& stack);

/// One channel of the stack.
std::unique_ptr<VolumeSource> OpenStack(Stack stack, int channel);

}  // namespace tomoseg::stacks
