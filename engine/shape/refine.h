#pragma once

// The definition of RefineShapes, for the files that instantiate it.

#include <span>
#include <utility>

#include "engine/shape/evolution.h"
#include "engine/shape/shapes.h"

namespace tomoseg {

template <Executor E>
ShapeResult RefineShapes(E& executor, const VolumeView& image, const VolumeView& labels,
                         std::span<const Seed> pinned, const ShapeOptions& options,
                         const Progress& progress) {
  using namespace shapes;
  CheckShapeOptions(options);
  CheckFrame(image, labels);
  const Crop crop(image, Region::Of(image.shape));
  HostBuffer<Label> host_labels = crop.LabelsOf(labels);
  HostBuffer<Doubt> host_doubt(image.shape.Count());
  for (const Seed seed : pinned) {
    host_labels[seed.index] = seed.label;
    host_doubt[seed.index] = kPinned;
  }
  const GreyRange range = options.grey ? *options.grey : TypicalRange(image);
  const Uploaded<E, Grey> grey(executor, crop.GreyOf(image, range), crop);
  const Uploaded<E, Label> given(executor, std::move(host_labels), crop);
  const Uploaded<E, Doubt> doubt(executor, std::move(host_doubt), crop);
  const Start start = {crop.lattice(), grey.view(), given.view(), doubt.view().data};
  progress.Report(0.05);
  const int radius = options.radius_mm > 0
                         ? RoundRadius(start.lattice, options.radius_mm)
                         : ChooseRadius(executor, start.lattice, start.grey, start.labels);
  return Evolve(executor, crop, start, radius, options, progress.Part(0.2, 1));
}

}  // namespace tomoseg
