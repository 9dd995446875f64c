#include "engine/seeds/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "base/error.h"
#include "engine/cpu/executor.h"
#include "engine/seeds/marked_voxel.h"

namespace tomoseg {
namespace {

/// A border follows an edge when the image changes this much more across it than nearby.
constexpr double kEdgeRatio = 1.5;

/// Measures of some marks within their slices. Lengths are in voxel sides.
struct Evidence {
  double area = 0;
  /// The Euler number: pieces less holes.
  double pieces = 0;
  /// Marks that continue into a neighbouring slice.
  double stacked = 0;
  /// Border against unlabelled voxels, and against other labels.
  double open_border = 0;
  double shared_border = 0;
  /// The change of the image across the open border, and four voxels further out.
  double change_across = 0;
  double change_nearby = 0;
  /// Summed over the marks: the widest stroke that suits the size of their slice.
  double brush = 0;

  void Add(const Evidence& other) {
    area += other.area;
    pieces += other.pieces;
    stacked += other.stacked;
    open_border += other.open_border;
    shared_border += other.shared_border;
    change_across += other.change_across;
    change_nearby += other.change_nearby;
    brush += other.brush;
  }

  double Border() const { return open_border + shared_border; }
  double Width() const { return 2 * area / Border(); }
  bool FollowsEdges() const { return change_across > kEdgeRatio * change_nearby; }
  bool IsBounded() const { return FollowsEdges() || shared_border > Border() / 32; }
  bool IsThin() const { return Width() <= brush / area; }
  /// Thin, with pieces that are ten times as long as they are wide.
  bool IsStroke() const { return IsThin() && Border() > 20 * Width() * std::max(pieces, 1.0); }
};

Evidence Examine(const VolumeView& image, const MarkedVoxel& mark, int slice_axis) {
  const Point& at = mark.at();
  const auto same = [&](Label other) { return static_cast<int>(other == mark.label()); };
  Evidence evidence{.area = 1};
  evidence.stacked = same(mark.Beside(slice_axis, 1)) | same(mark.Beside(slice_axis, -1));
  const std::array in_plane = {(slice_axis + 1) % 3, (slice_axis + 2) % 3};
  const int along_u = same(mark.Beside(in_plane[0], 1));
  const int along_v = same(mark.Beside(in_plane[1], 1));
  evidence.pieces =
      1 - along_u - along_v + along_u * along_v * same(mark.Diagonal(in_plane[0], in_plane[1]));
  evidence.brush = 5 + std::min(image.shape[in_plane[0]], image.shape[in_plane[1]]) / 40.0;
  for (const int axis : in_plane) {
    for (const int direction : {-1, 1}) {
      const Label next = mark.Beside(axis, direction);
      if (next == mark.label() || !mark.Reaches(axis, direction)) continue;
      if (next != 0) {
        ++evidence.shared_border;
        continue;
      }
      ++evidence.open_border;
      const auto grey = [&](int64_t distance) {
        Point there = at;
        there[axis] =
            std::clamp<int64_t>(at[axis] + direction * distance, 0, image.shape[axis] - 1);
        return image.Value(image.shape.Index(there));
      };
      const auto change = [&](int64_t k) {
        return std::abs(grey(k - 1) + grey(k) - grey(k + 1) - grey(k + 2));
      };
      if (!mark.Reaches(axis, int64_t{6} * direction)) continue;
      evidence.change_across += change(0);
      evidence.change_nearby += change(4);
    }
  }
  return evidence;
}

using Sections = std::map<Label, std::map<Slice, Evidence>>;

Sections ExamineAll(const VolumeView& image, const Marks& marks, const SliceSet& slices) {
  // Batches of a fixed size, so that the sums do not depend on the number of threads.
  constexpr size_t kBatch = size_t{1} << 16;
  std::vector<Sections> batches((marks.all().size() + kBatch - 1) / kBatch);
  CpuExecutor().ForEach(std::ssize(batches), [&](int64_t batch) {
    const std::span<const Seed> rest = marks.all().subspan(batch * kBatch);
    std::pair<Label, Slice> last;
    Evidence* section = nullptr;
    for (const Seed seed : rest.first(std::min(kBatch, rest.size()))) {
      const MarkedVoxel mark(marks, seed);
      const int axis = slices.FirstAxisThrough(mark.at());
      const std::pair key(mark.label(), Slice::Through(mark.at(), axis));
      if (section == nullptr || key != last) section = &batches[batch][key.first][key.second];
      last = key;
      section->Add(Examine(image, mark, axis));
    }
  });
  Sections all;
  for (const Sections& batch : batches) {
    for (const auto& [label, sections] : batch) {
      for (const auto& [slice, section] : sections) all[label][slice].Add(section);
    }
  }
  return all;
}

[[noreturn]] void RefuseAmbiguous(const std::string& why) {
  throw Refusal(why +
                ": say --seeds-as slices (0 in a labelled slice is background) or --seeds-as "
                "scribbles (0 is unknown)");
}

enum Verdict { kOutline, kScribble, kUnclear };

/// `sections` are those of one label, in each slice that has it.
Verdict Judge(const std::map<Slice, Evidence>& sections, const Evidence& whole) {
  if (whole.IsBounded()) return kOutline;
  if (whole.IsStroke() || whole.stacked > whole.area / 2) return kScribble;
  // A brush keeps its width from slice to slice, and an object does not.
  double narrowest = INFINITY;
  double widest = 0;
  for (const auto& [slice, section] : sections) {
    narrowest = std::min(narrowest, section.Width());
    widest = std::max(widest, section.Width());
  }
  if (widest < 1.5 * narrowest) return whole.IsThin() ? kScribble : kUnclear;
  return sections.size() >= 3 || !whole.IsThin() ? kOutline : kUnclear;
}

/// A stroke drawn into an otherwise unlabelled slice would make the rest of it background.
void RefuseStrokes(const std::map<Slice, Evidence>& by_slice, const Evidence& all) {
  if (all.IsStroke() && !all.IsBounded()) {
    RefuseAmbiguous("the seeds look like scribbles, which need a second label for the background");
  }
  for (const auto& [slice, evidence] : by_slice) {
    if (evidence.IsStroke() && !evidence.IsBounded() && evidence.Width() < all.Width() / 2) {
      RefuseAmbiguous(fmt::format("slice {}:{} looks scribbled on, and others fully labelled",
                                  kAxisNames[slice.axis], slice.index));
    }
  }
}

/// So would a slip of the mouse, between two slices that hold much of the object.
void RefuseSpecks(const std::map<Slice, Evidence>& by_slice) {
  const std::vector<std::pair<Slice, Evidence>> slices(by_slice.begin(), by_slice.end());
  for (size_t i = 1; i + 1 < slices.size(); ++i) {
    const auto& [slice, evidence] = slices[i];
    const auto dwarfs = [&](const std::pair<Slice, Evidence>& other) {
      return other.first.axis == slices[i].first.axis && other.first.time == slices[i].first.time &&
             other.second.area > 50 * slices[i].second.area;
    };
    if (evidence.area < 10 && dwarfs(slices[i - 1]) && dwarfs(slices[i + 1])) {
      throw Refusal(fmt::format(
          "slice {}:{} has only {} labelled voxels, which would make the rest of it background: "
          "erase them, or say --seeds-as slices",
          kAxisNames[slice.axis], slice.index, evidence.area));
    }
  }
}

}  // namespace

bool AreWholeSlices(const VolumeView& image, const Marks& marks, const SliceSet& slices) {
  const Sections by_label = ExamineAll(image, marks, slices);
  std::map<Slice, Evidence> by_slice;
  Evidence all;
  std::array<double, 3> border_by_verdict{};
  for (const auto& [label, sections] : by_label) {
    Evidence whole;
    for (const auto& [slice, section] : sections) {
      whole.Add(section);
      by_slice[slice].Add(section);
    }
    all.Add(whole);
    border_by_verdict[Judge(sections, whole)] += whole.Border();
  }
  const auto share = [&](Verdict verdict) { return border_by_verdict[verdict] / all.Border(); };

  // Scribbles need two labels, so one alone can only mean slices.
  if (by_label.size() == 1 || (share(kOutline) > 0.5 && share(kScribble) < 0.25)) {
    RefuseStrokes(by_slice, all);
    RefuseSpecks(by_slice);
    return true;
  }
  if (share(kScribble) > 0.5) return false;
  RefuseAmbiguous("the seeds could be whole slices or scribbles");
}

}  // namespace tomoseg
