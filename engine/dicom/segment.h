#pragma once

// What a SEG says about its labels. All text is UTF-8.

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/core/picture.h"
#include "engine/core/volume.h"

namespace tomoseg {

/// A term of a coding scheme, such as {"66794005", "SCT", "L1 vertebra"}.
struct Code {
  std::string value, scheme, meaning;

  bool operator==(const Code&) const = default;
};

/// L*, a* and b*, scaled to 16 bits as in PS3.3 C.10.7.1.1.
using CieLab = std::array<uint16_t, 3>;

/// From sRGB, under its own white (D65), which is what viewers assume on the way back.
CieLab ToCieLab(Rgb colour);
/// Undoes that exactly. A colour that sRGB lacks is clipped.
Rgb ToRgb(CieLab colour);

struct Segment {
  /// Its value in a volume. Within a SEG, segments are numbered from 1 whatever their labels.
  Label label = 0;
  /// What a viewer lists.
  std::string name;
  std::string description;
  Code category = {"85756007", "SCT", "Tissue"};
  Code type = category;
  /// Such as "Left".
  std::optional<Code> type_modifier;
  std::optional<CieLab> colour;
  /// Ties it to its measurements.
  std::string tracking_uid;
};

/// The segment's name and its label, as in "L1, label 20". This is how labels survive in a SEG.
std::string TrackingIdOf(const Segment& segment);
/// The label in such an id, if there is one.
std::optional<Label> LabelInTrackingId(const std::string& id);

/// How segments came about.
struct Algorithm {
  std::string name;
  /// From CID 7162. Absent if the segments are not of our making.
  std::optional<Code> family;
  /// Whether no person drew any part.
  bool is_automatic = false;
};

}  // namespace tomoseg
