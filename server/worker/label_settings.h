#pragma once

// The options that seeded, refine and track share, in the engine's terms.

#include <optional>

#include "engine/cleanup/cleanup.h"
#include "engine/seeds/crop.h"
#include "engine/seeds/selection.h"
#include "engine/shape/shapes.h"
#include "server/worker/task.h"

namespace tomoseg {

/// The part of a volume that a job works on: its region of interest, or else all of it, and then
/// nothing is copied.
class Window {
 public:
  /// Voxels that are either borrowed or owned.
  struct View {
    VolumeView view;
    HostBuffer<std::byte> owned;

    const VolumeView& operator*() const { return view; }
  };

  Window(const v1::LabelOptions& options, const VolumeInfo& whole);

  bool is_whole() const { return !crop_; }
  const VolumeInfo& whole() const { return whole_; }
  const Region& region() const { return region_; }
  VolumeInfo info() const { return crop_ ? crop_->info() : whole_; }

  View Cut(const VolumeView& volume) const;
  /// Of labels or a Seeding.
  template <typename T>
  T Cut(T whole) const {
    return crop_ ? crop_->Cut(whole) : std::move(whole);
  }
  /// Of labels, a map or a Slice, as Crop::Paste.
  template <typename T, typename... Outside>
  T Paste(T part, Outside... outside) const {
    return crop_ ? crop_->Paste(part, outside...) : std::move(part);
  }

 private:
  VolumeInfo whole_;
  Region region_;
  std::optional<Crop> crop_;
};

class LabelSettings {
 public:
  /// For a volume like `image`. Throws a Refusal for an option that is out of range.
  template <typename Spec>
  LabelSettings(const Spec& spec, const VolumeInfo& image)
      : LabelSettings(spec.label_options(), spec.shapes(), image) {}

  const Window& window() const { return window_; }
  const LabelSelection& selection() const { return selection_; }
  const CleanupOptions& cleanup() const { return cleanup_; }
  bool cleans() const {
    return cleanup_.smoothing_voxels + cleanup_.island_share + cleanup_.hole_share > 0;
  }
  /// `defaults`, with the parameters that the user gave.
  ShapeOptions Shapes(ShapeOptions defaults = {}) const;

  /// What a method that needs `method` for the window needs with cropping and clean-up.
  MemoryNeed Around(MemoryNeed method) const;
  void Describe(v1::Parameters& parameters) const;

 private:
  LabelSettings(const v1::LabelOptions& options, v1::ShapeParameters shapes,
                const VolumeInfo& image);

  v1::LabelOptions options_;
  v1::ShapeParameters shapes_;
  Window window_;
  LabelSelection selection_;
  CleanupOptions cleanup_;
};

}  // namespace tomoseg
