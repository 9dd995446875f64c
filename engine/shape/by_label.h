#pragma once

#include <array>
#include <cstdint>

#include "engine/core/volume.h"

namespace tomoseg::shapes {

/// A value for each of the few labels that meet in one place. Labels beyond those get none.
template <typename T>
struct ByLabel {
  static constexpr int kSlots = 7;

  int16_t used;
  std::array<Label, kSlots> labels;
  std::array<T, kSlots> values;

  TOMOSEG_HOST_DEVICE T ValueOr(Label label, const T& otherwise) const {
    for (int slot = 0; slot < used; ++slot) {
      if (labels[slot] == label) return values[slot];
    }
    return otherwise;
  }

  TOMOSEG_HOST_DEVICE void Add(Label label, const T& amount) {
    for (int slot = 0; slot < used; ++slot) {
      if (labels[slot] == label) return values[slot].Add(amount);
    }
    if (used == kSlots) return;
    labels[used] = label;
    values[used++] = amount;
  }
};

}  // namespace tomoseg::shapes
