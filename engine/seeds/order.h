#pragma once

#include <span>
#include <vector>

#include "engine/seeds/seed.h"

namespace tomoseg {

/// By label, and within a label by voxel.
inline bool ComesBefore(Seed a, Seed b) {
  return a.label != b.label ? a.label < b.label : a.index < b.index;
}

/// Seeds in the order of ComesBefore. They mostly are already, and are then not copied, so they
/// must outlive this.
class OrderedSeeds {
 public:
  explicit OrderedSeeds(std::span<const Seed> seeds);

  std::span<const Seed> operator*() const { return copy_.empty() ? given_ : copy_; }

 private:
  std::span<const Seed> given_;
  std::vector<Seed> copy_;
};

/// The seeds of `a` that `b` lacks or gives another label, in order.
std::vector<Seed> Without(const OrderedSeeds& a, const OrderedSeeds& b);

}  // namespace tomoseg
