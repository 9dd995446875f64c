#pragma once

// The definition of TrackStep, for the files that instantiate it.

#include "engine/shape/carry.h"
#include "engine/shape/endings.h"
#include "engine/shape/evolution.h"
#include "engine/shape/tracking.h"

namespace tomoseg {
namespace shapes {

/// A LabelledFrame on a device.
template <Executor E>
struct UploadedFrame {
  Uploaded<E, Grey> grey;
  Uploaded<E, Label> labels;

  UploadedFrame(E& executor, const Crop& crop, const LabelledFrame& frame, GreyRange range)
      : grey(executor, crop.GreyOf(frame.image, range), crop),
        labels(executor, crop.LabelsOf(frame.labels), crop) {}
};

template <Executor E>
CarriedLabels<E> FollowFlow(E& executor, const Lattice& lattice, int reach,
                            const UploadedFrame<E>& start, const UploadedFrame<E>& previous,
                            RasterView<const Grey> next, const Progress& progress) {
  const Int3 factor = FlowFactor(lattice);
  const Raster<E, float> shrunk = Shrink(executor, next, factor);
  const auto witness_of = [&](const UploadedFrame<E>& frame) {
    Witness<E> witness{frame.grey.view(), frame.labels.view(), factor};
    const auto fill_in = lattice.size[2] > 1 ? Register<3, E> : Register<2, E>;
    fill_in(executor, lattice, reach, shrunk.view(), witness);
    return witness;
  };
  const Witness<E> near = witness_of(previous);
  progress.Report(0.4);
  const Witness<E> far = witness_of(start);
  progress.Report(0.8);
  return Carry(executor, lattice, near.view(), far.view());
}

/// The radius in the finest voxels. If it has to be chosen, that is done on the user's labels.
template <Executor E>
int TrackingRadius(E& executor, const LabelledFrame& start, GreyRange range, double radius_mm) {
  if (radius_mm > 0) return RoundRadius({start.image.shape, start.image.geometry}, radius_mm);
  const Crop crop(start.image, ReachOf(start.image, LabelledBounds(start.labels)));
  const UploadedFrame<E> frame(executor, crop, start, range);
  return ChooseRadius(executor, crop.lattice(), frame.grey.view(), frame.labels.view());
}

}  // namespace shapes

template <Executor E>
ShapeResult TrackStep(E& executor, const LabelledFrame& start, const LabelledFrame& previous,
                      const VolumeView& next, const TrackOptions& options,
                      const Progress& progress) {
  using namespace shapes;
  CheckShapeOptions(options.shapes);
  for (const LabelledFrame* frame : {&start, &previous}) {
    CheckFrame(frame->image, frame->labels);
    CheckFrame(next, frame->labels);
  }
  const GreyRange range = options.shapes.grey ? *options.shapes.grey : TypicalRange(start.image);
  const int radius = TrackingRadius(executor, start, range, options.shapes.radius_mm);
  Bounds bounds = LabelledBounds(previous.labels);
  if (IsEmpty(bounds)) {
    return {.labels = Volume<Label>::Zeros(next.shape, next.geometry),
            .radius_mm = radius * Lattice(next.shape, next.geometry).finest_mm};
  }
  bounds = Union(bounds, LabelledBounds(start.labels));

  const Crop crop(next, ReachOf(next, bounds));
  const UploadedFrame<E> first(executor, crop, start, range);
  const Uploaded<E, Grey> grey(executor, crop.GreyOf(next, range), crop);
  progress.Report(0.1);
  const int reach = options.series == Series::kSlices ? kReach / 2 : kReach;
  const CarriedLabels<E> carried = FollowFlow(executor, crop.lattice(), reach, first,
                                              UploadedFrame<E>(executor, crop, previous, range),
                                              grey.view(), progress.Part(0.1, 0.6));
  const Start from = {crop.lattice(), grey.view(), carried.labels.view(), carried.doubt.view().data,
                      carried.accepted_grey.view().data};
  ShapeResult result = Evolve(executor, crop, from, radius, options.shapes, progress.Part(0.6, 1));
  if (options.series == Series::kSlices) {
    HostBuffer<Label> labels = crop.LabelsOf(result.labels.View());
    EndFadedPieces(first.grey.host(), first.labels.host(), grey.host(),
                   {labels.data(), crop.lattice().size});
    result.labels = crop.Uncropped(std::move(labels));
  }
  return result;
}

}  // namespace tomoseg
