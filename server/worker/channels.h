#pragma once

// An image with several channels. Each is decoded by itself, for the walks. All else takes "image",
// which becomes a weighted sum of them once the labels are known.

#include <span>
#include <vector>

#include "engine/seeds/projection.h"
#include "engine/seeds/seed.h"
#include "server/worker/label_settings.h"
#include "server/worker/series.h"

namespace tomoseg {

/// What "image" will be like at most.
VolumeInfo GreyInfo(const Task& task, const VolumeSource& image);

/// Saves those of the image's `count` channels that are neither constant nor like an earlier one.
/// For now "image" is the first.
void DecodeChannels(Task& task, int count, const Progress& progress);

/// How many were saved; 1 for a grey image.
int ChannelCount(const Task& task);

/// The decoded channels of a whole image.
class SavedChannels {
 public:
  explicit SavedChannels(const Task& task);

  /// Empty for a grey image.
  std::span<const VolumeView> operator*() const { return views_; }

 private:
  std::vector<SavedVolume> saved_;
  std::vector<VolumeView> views_;
};

/// A grey volume that shows the edges of what is marked, before it is known what the marks mean.
/// They lie in the time point `time`, or else in all of them.
SavedVolume GreyForMarks(const Task& task, const Marks& marks, int64_t time);

/// Makes "image" the sum that best tells apart the labels of `samples`, which index the whole
/// image. If the method has only that sum to go by, refuses labels that it would confuse.
void CombineChannels(Task& task, const LabelSamples& samples, bool is_all_there_is);

/// The same from the given labels at the start of each run, whose steps are along `axis`. It does
/// nothing for a grey image.
void CombineByGivenLabels(Task& task, const Window& window, std::span<const Run> runs, int axis);

}  // namespace tomoseg
