#include "server/worker/channels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "engine/core/random.h"
#include "engine/core/time_points.h"
#include "server/worker/given_labels.h"
#include "server/worker/inputs.h"

namespace tomoseg {
namespace {

constexpr int kMaxChannels = 32;
/// In the scratch folder, the numbers of the channels that count, if several do.
constexpr const char* kChannels = "channels";

std::string NameOfChannel(int number) { return fmt::format("channel{}", number); }

bool AreSame(std::span<const std::byte> a, std::span<const std::byte> b) {
  return std::memcmp(a.data(), b.data(), a.size()) == 0;
}

bool AddsNothing(const Task& task, int number, const std::vector<int>& earlier) {
  const SavedVolume channel = task.scratch.OpenVolume(NameOfChannel(number));
  const std::span<const std::byte> bytes = channel->bytes();
  const bool is_constant = AreSame(bytes.subspan(BytesPer(channel->type)), bytes);
  return is_constant || std::ranges::any_of(earlier, [&](int other) {
           return AreSame(bytes, task.scratch.OpenVolume(NameOfChannel(other))->bytes());
         });
}

SavedVolume SaveSum(const Task& task, const std::string& name, std::span<const VolumeView> channels,
                    const Projection& projection) {
  ProjectedChannels sum(channels, projection.weights);
  task.scratch.SaveVolume(name, sum, [&](int64_t, const VolumeView&) { task.progress.Report(1); });
  return task.scratch.OpenVolume(name);
}

std::string DescribeSum(const Task& task, const std::vector<double>& weights) {
  const std::vector<int> numbers = task.scratch.LoadList<int>(kChannels);
  const double largest =
      std::abs(std::ranges::max(weights, {}, [](double w) { return std::abs(w); }));
  std::vector<std::string> terms(weights.size());
  for (size_t i = 0; i < terms.size(); ++i) {
    terms[i] = fmt::format("{:.2g} for channel {}", weights[i] / largest, numbers[i]);
  }
  return fmt::format(
      "the channels were summed with the weights that best tell the labels apart: {}",
      fmt::join(terms, ", "));
}

}  // namespace

VolumeInfo GreyInfo(const Task& task, const VolumeSource& image) {
  VolumeInfo info = image.info();
  if (ChannelsInUse(task, image) > 1) info.type = VoxelType::kFloat32;
  return info;
}

void DecodeChannels(Task& task, int count, const Progress& progress) {
  if (count > kMaxChannels) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("it has {} channels, and the limit is {}: choose one with --channel",
                              count, kMaxChannels));
  }
  std::vector<int> kept;
  for (int number = 0; number < count; ++number) {
    const std::unique_ptr<VolumeSource> channel = OpenChannel(task, number);
    SaveChecked(task, NameOfChannel(number), *channel, ShareOf(progress, number, count));
    AddNotes(task, *channel);
    if (AddsNothing(task, number, kept)) {
      task.Note(fmt::format("channel {} was left out: it is constant, or repeats another", number));
    } else {
      kept.push_back(number);
    }
  }
  task.scratch.LinkVolume("image", task.scratch, NameOfChannel(kept.empty() ? 0 : kept[0]));
  if (kept.size() > 1) task.scratch.SaveList(kChannels, kept);
}

int ChannelCount(const Task& task) {
  return task.scratch.Has(kChannels) ? std::ssize(task.scratch.LoadList<int>(kChannels)) : 1;
}

SavedChannels::SavedChannels(const Task& task) {
  if (!task.scratch.Has(kChannels)) return;
  for (const int number : task.scratch.LoadList<int>(kChannels)) {
    views_.push_back(*saved_.emplace_back(task.scratch.OpenVolume(NameOfChannel(number))));
  }
}

SavedVolume GreyForMarks(const Task& task, const Marks& marks, int64_t time) {
  constexpr int kRestSamples = 8000;
  const SavedChannels saved(task);
  std::vector<VolumeView> channels((*saved).begin(), (*saved).end());
  for (VolumeView& channel : channels) {
    if (channel.shape != marks.shape()) channel = TimePoint(channel, time);
  }
  LabelSamples samples;
  for (const Seed mark : marks.all()) samples.Add(mark.index, mark.label);
  for (int i = 0; i < kRestSamples; ++i) samples.Add(RandomBits(1, i) % marks.shape().Count(), 0);
  SavedVolume grey = SaveSum(task, "marked", channels, LearnProjection(channels, samples));
  std::filesystem::remove(task.scratch.Path("marked"));  // It lasts as long as it is mapped.
  return grey;
}

void CombineChannels(Task& task, const LabelSamples& samples, bool is_all_there_is) {
  const SavedChannels channels(task);
  const Projection projection = LearnProjection(*channels, samples);
  if (is_all_there_is && projection.confused) {
    throw Refusal(
        Refusal::Kind::kInvalid,
        fmt::format("no one sum of its channels tells all labels apart, such as {} from "
                    "{}: {}take a few labels at a time with --only, or choose a --channel",
                    projection.confused->first, projection.confused->second,
                    task.spec.has_seeded() ? "say --method walks without --refine, " : ""),
        "image");
  }
  SaveSum(task, "image", *channels, projection);
  if (is_all_there_is) task.Note(DescribeSum(task, projection.weights));
}

void CombineByGivenLabels(Task& task, const Window& window, std::span<const Run> runs, int axis) {
  if (ChannelCount(task) == 1) return;
  const Shape whole = task.scratch.InfoOf("image").shape;
  LabelSamples samples;
  for (const Run& run : runs) {
    const int64_t time = axis == kTimeAxis ? run.start : 0;
    const SavedVolume given = OpenSavedLabels(task, time);
    Region step = Region::Of(given->shape);
    step.begin[axis] = run.start;
    step.end[axis] = run.start + 1;
    ForEachPoint(step, [&](const Point& at) {
      samples.Add(whole.Index(Moved(window.region().Absolute(at), kTimeAxis, time)),
                  static_cast<const Label*>(given->data)[given->shape.Index(at)]);
    });
  }
  CombineChannels(task, samples, /*is_all_there_is=*/true);
}

}  // namespace tomoseg
