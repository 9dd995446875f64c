#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/core/picture.h"
#include "engine/core/volume.h"

namespace tomoseg {

/// How a viewer shows a label.
struct LabelStyle {
  /// In UTF-8; empty if it has none.
  std::string name;
  std::optional<Rgb> colour;
  /// Fields that only one format has, kept for a result in that format. A key starts with the
  /// format's name, as in "slicer.Tags".
  std::map<std::string, std::string> extras;

  bool operator==(const LabelStyle&) const = default;
};

/// It may list labels that no voxel has, and lack some that voxels have.
using Legend = std::map<Label, LabelStyle>;

}  // namespace tomoseg
