#pragma once

#include <cstddef>

#include "engine/core/volume.h"
#include "engine/ops/region.h"
#include "engine/seeds/seeding.h"

namespace tomoseg {

/// Owned voxels of a type that is known only at run time.
struct CroppedImage {
  VolumeInfo info;
  HostBuffer<std::byte> bytes;

  VolumeView View() const { return {info, bytes.data()}; }
};

/// A region of interest: a box in space, the same in every time point. A method runs on the cropped
/// image and seeds as on any others, and its result is pasted back. It is trivially copyable.
class Crop {
 public:
  /// Throws a Refusal if `region` is empty or reaches outside the image.
  Crop(const VolumeInfo& whole, const Region& region);

  /// The cropped image's; its voxels lie where they did.
  VolumeInfo info() const;

  CroppedImage Cut(const VolumeView& image) const;
  Volume<Label> Cut(const Volume<Label>& labels) const;
  /// Seeds and slices outside the box are left out. Throws a Refusal unless two labels remain, the
  /// background included.
  Seeding Cut(const Seeding& seeding) const;

  /// Outside the box, labels are background and a map has the value `outside`.
  Volume<Label> Paste(const Volume<Label>& part) const;
  Volume<float> Paste(const Volume<float>& part, float outside) const;
  /// A slice of the cropped image, as the whole image counts it.
  Slice Paste(Slice slice) const;

 private:
  VolumeInfo whole_;
  Region region_;
};

}  // namespace tomoseg
