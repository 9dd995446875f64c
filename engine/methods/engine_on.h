#pragma once

#include "engine/methods/engine.h"
#include "engine/walk/correct.h"
#include "engine/walk/diffusion.h"
#include "engine/walk/share.h"

namespace tomoseg {

/// Instantiates every method for one executor.
template <WalkExecutor E>
class EngineOn : public Engine {
 public:
  WalkResult Walk(const VolumeView& image, std::span<const Seed> seeds, const WalkOptions& options,
                  const Progress& progress) override {
    return SegmentByWalks(executor_, image, seeds, options, progress);
  }

  WalkResult WalkAndKeep(const VolumeView& image, std::span<const Seed> seeds,
                         const WalkOptions& options, const HitSink& sink,
                         const Progress& progress) override {
    return SegmentByWalks(executor_, image, seeds, options, progress, sink);
  }

  WalkResult WalkAsTeam(const VolumeView& image, std::span<const Seed> seeds,
                        const WalkOptions& options, Team& team, const HitSink& sink,
                        const Progress& progress) override {
    return ShareWalks(executor_, image, seeds, options, team, sink, progress);
  }

  CorrectedWalks Correct(const VolumeView& image, std::span<const Seed> seeds,
                         const WalkOptions& options, const EarlierWalks& earlier,
                         const HitSink& sink, const Progress& progress) override {
    return CorrectWalks(executor_, image, seeds, options, earlier, sink, progress);
  }

  std::unique_ptr<fusion::Labeller> Learn(const VolumeView& image, const Seeding& seeding,
                                          const fusion::Plan& plan, const fusion::Options& options,
                                          const Progress& progress) override {
    return fusion::LearnCues(executor_, image, seeding, plan, options, progress);
  }

  ShapeResult Refine(const VolumeView& image, const VolumeView& labels,
                     std::span<const Seed> pinned, const ShapeOptions& options,
                     const Progress& progress) override {
    return RefineShapes(executor_, image, labels, pinned, options, progress);
  }

  ShapeResult Track(const LabelledFrame& start, const LabelledFrame& previous,
                    const VolumeView& next, const TrackOptions& options,
                    const Progress& progress) override {
    return TrackStep(executor_, start, previous, next, options, progress);
  }

  Volume<Label> Carve(const VolumeView& ct, std::span<const VertebraBox> boxes,
                      const Progress& progress) override {
    return CarveVertebrae(executor_, ct, boxes, progress);
  }

 private:
  E executor_;
};

}  // namespace tomoseg
