#pragma once

// The definition of CarveVertebrae, for the files that instantiate it.

#include "engine/vertebra/carving/carving.h"
#include "engine/vertebra/carving/layers.h"
#include "engine/vertebra/carving/marrow.h"
#include "engine/vertebra/carving/paste.h"
#include "engine/vertebra/carving/refine.h"
#include "engine/vertebra/carving/resample.h"

namespace tomoseg {

template <Executor E>
Volume<Label> CarveVertebrae(E& executor, const VolumeView& ct, std::span<const VertebraBox> boxes,
                             const Progress& progress) {
  using namespace carving;
  CheckVertebraBoxes(ct, boxes);
  if (boxes.empty()) return Volume<Label>::Zeros(ct.shape, ct.geometry);

  const Batch<E> batch(executor, GridsOf(boxes));
  progress.Report(0);
  const BoxImages<E> images = Resample(batch, ct);
  const Mask<E> coarse = CarveLayers(batch, images, progress.Part(0.05, 0.5));
  const DenseBone<E> dense = RefineByChain(batch, images.hu, coarse, progress.Part(0.5, 0.9));
  const Mask<E> whole = TrimBlur(batch, images.hu, FillMarrow(batch, dense.mask), dense.models);
  Volume<Label> labels = Paste(batch, whole, ct, boxes, progress.Part(0.95, 1));
  progress.Report(1);
  return labels;
}

}  // namespace tomoseg
