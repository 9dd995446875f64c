#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/progress.h"
#include "engine/core/volume.h"
#include "engine/vertebra/network.h"

namespace tomoseg {

/// Levels are 1-7 for C1-C7, 8-19 for T1-T12 and 20-25 for L1-L6.
inline constexpr int kC1 = 1, kC7 = 7, kL5 = 24, kL6 = 25;
/// Vertebrae of unknown level are numbered from here, head to foot.
inline constexpr Label kFirstUnnamed = 101;

/// Reads a name such as "L5", in either case.
std::optional<int> ParseLevel(std::string_view name);
/// The name of a level, or "vertebra 101" and so on for any other label.
std::string LevelName(int level);

struct SpineOptions {
  /// The levels of the highest and the lowest vertebra that the scan shows nearly whole.
  std::optional<int> top_level;
  std::optional<int> bottom_level;
};

/// Why a vertebra's label may be wrong.
enum class Doubt {
  kMerged,   ///< It is large enough to be two.
  kSplit,    ///< It lies so close to a neighbour that the two may be one.
  kSmall,    ///< It is much smaller than its neighbours, and the scan does not cut it.
  kGap,      ///< There is room for a missed vertebra next to it.
  kImplant,  ///< Its body holds metal or cement.
};

/// A phrase for the report.
std::string_view Describe(Doubt doubt);

struct Vertebra {
  Label label = 0;
  std::string name;
  Vec3 centroid_mm;
  double volume_mm3 = 0;
  /// The mean in the core of the body. Absent if there is no body to measure, or it has an implant.
  std::optional<double> marrow_hu;
  bool cut_by_scan = false;
  /// The area in which the scan's upper or lower end, not its sides, cuts the vertebra.
  double cut_across_mm2 = 0;
  std::vector<Doubt> doubts;
  /// From the unit cube to a box around the vertebra, with a margin. Its axes run towards the
  /// patient's left, back and head, tilted so that the third follows the spine.
  Affine box_mm;
};

struct Spine {
  /// On the CT's own grid.
  Volume<Label> labels;
  /// From head to foot.
  std::vector<Vertebra> vertebrae;
  /// Sentences for the report: what was assumed, left out or left unnamed.
  std::vector<std::string> notes;
};

/// Throws a Refusal unless `ct` is a 3D image in Hounsfield units, placed in patient space.
void CheckIsCt(const VolumeView& ct);
/// Throws a Refusal for levels that do not exist or are in the wrong order.
void CheckOptions(const SpineOptions& options);

/// The most host memory that SegmentSpine needs beside the CT itself, with the CPU's network. A
/// GPU's network needs less than 1 GB on the device, whatever the scan.
int64_t SpineMemoryBytes(const VolumeInfo& ct);

/// Finds, separates, measures and names the vertebrae, after both checks above.
Spine SegmentSpine(Network& network, const VolumeView& ct, const SpineOptions& options,
                   const Progress& progress);

// Its last two steps, which serve any method.

/// One entry for each label, which keeps its number. `labels` lies on the grid of `ct`.
std::vector<Vertebra> MeasureVertebrae(const VolumeView& ct, const Volume<Label>& labels,
                                       const Progress& progress = {});
/// Gives each measured vertebra its level where that is sure, or else a number from kFirstUnnamed.
/// Rewrites the labels to match, and notes what the levels rest on.
void NameVertebrae(const VolumeView& ct, const SpineOptions& options, Spine& spine);

}  // namespace tomoseg
