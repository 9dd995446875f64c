#pragma once

#include <memory>
#include <span>
#include <string>

#include "engine/core/progress.h"
#include "engine/core/team.h"
#include "engine/core/volume.h"
#include "engine/fusion/fusion.h"
#include "engine/seeds/seed.h"
#include "engine/shape/shapes.h"
#include "engine/shape/tracking.h"
#include "engine/vertebra/carving/carving.h"
#include "engine/vertebra/network.h"
#include "engine/walk/correction.h"
#include "engine/walk/options.h"
#include "engine/walk/result.h"

namespace tomoseg {

/// The segmentation methods on one device, for callers that choose the device at run time. Inputs
/// and results are in host memory. One call runs at a time.
class Engine {
 public:
  virtual ~Engine() = default;

  /// The GPU's name, or the CPU's instruction set.
  virtual std::string Hardware() const = 0;

  /// See SegmentByWalks.
  virtual WalkResult Walk(const VolumeView& image, std::span<const Seed> seeds,
                          const WalkOptions& options, const Progress& progress) = 0;
  /// The same, and `sink` gets the cache that Correct needs.
  virtual WalkResult WalkAndKeep(const VolumeView& image, std::span<const Seed> seeds,
                                 const WalkOptions& options, const HitSink& sink,
                                 const Progress& progress) = 0;
  /// See ShareWalks.
  virtual WalkResult WalkAsTeam(const VolumeView& image, std::span<const Seed> seeds,
                                const WalkOptions& options, Team& team, const HitSink& sink,
                                const Progress& progress) = 0;
  /// See CorrectWalks.
  virtual CorrectedWalks Correct(const VolumeView& image, std::span<const Seed> seeds,
                                 const WalkOptions& options, const EarlierWalks& earlier,
                                 const HitSink& sink, const Progress& progress) = 0;
  /// See LearnCues.
  virtual std::unique_ptr<fusion::Labeller> Learn(const VolumeView& image, const Seeding& seeding,
                                                  const fusion::Plan& plan,
                                                  const fusion::Options& options,
                                                  const Progress& progress) = 0;
  /// See RefineShapes.
  virtual ShapeResult Refine(const VolumeView& image, const VolumeView& labels,
                             std::span<const Seed> pinned, const ShapeOptions& options,
                             const Progress& progress) = 0;
  /// See TrackStep.
  virtual ShapeResult Track(const LabelledFrame& start, const LabelledFrame& previous,
                            const VolumeView& next, const TrackOptions& options,
                            const Progress& progress) = 0;
  /// See CarveVertebrae.
  virtual Volume<Label> Carve(const VolumeView& ct, std::span<const VertebraBox> boxes,
                              const Progress& progress) = 0;
  /// The network that finds vertebrae.
  virtual std::unique_ptr<Network> MakeNetwork() = 0;
};

}  // namespace tomoseg
