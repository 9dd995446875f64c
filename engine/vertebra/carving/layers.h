#pragma once

// The coarse-to-fine pre-segmentation that the paper calls carving (Section II, Algorithm 2).

#include "engine/core/progress.h"
#include "engine/vertebra/carving/morphology.h"
#include "engine/vertebra/carving/resample.h"
#include "engine/vertebra/carving/schedule.h"
#include "engine/vertebra/carving/selection.h"
#include "engine/vertebra/carving/slic.h"

namespace tomoseg::carving {

/// V_j (Eq. 1): the shell about the surface of `remaining`, or nothing in a box that has had all
/// its layers. The paper writes the previous layer where its text means the remaining volume.
template <Executor E>
Mask<E> BuildLayer(const Batch<E>& batch, const Mask<E>& scanned, const Mask<E>& remaining,
                   int layer) {
  const Mask<E> dilated = Dilate(batch, remaining, OuterThicknessMm(layer));
  const Mask<E> eroded = Erode(batch, remaining, ClusterStepMm(layer));
  const BitRow* outer = dilated.data();
  const BitRow* inner = eroded.data();
  const BitRow* in_scan = scanned.data();
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const int64_t row = at.Row();
    return layer < LayerCount(at.grid) ? (outer[row] & in_scan[row]) - inner[row] : BitRow{};
  });
}

/// The coarse shape of each vertebra: what remains of its box when, layer by layer, the clusters
/// that fail the vertebral predicate are dropped. A later layer may take back what an earlier one
/// dropped, as far as its outer thickness reaches.
template <Executor E>
Mask<E> CarveLayers(const Batch<E>& batch, const BoxImages<E>& images, const Progress& progress) {
  const int layer_count = batch.Most(LayerCount);
  Mask<E> carved;
  for (int layer = 0; layer < layer_count; ++layer) {
    const Mask<E>& remaining = layer == 0 ? images.scanned : carved;
    const Mask<E> members = BuildLayer(batch, images.scanned, remaining, layer);
    const Progress part = progress.Part(1.0 * layer / layer_count, (layer + 1.0) / layer_count);
    part.Report(0);
    const Clustering<E> clustering = ClusterLayer(batch, images.hu, members, layer, part);
    const Mask<E> kept = SelectClusters(batch, images.hu, remaining, members, clustering, layer);
    const Mask<E> core = Combine(batch, SetOperation::kDifference, remaining, members);
    carved = Combine(batch, SetOperation::kUnion, core, kept);
    part.Report(1);
  }
  return carved;
}

}  // namespace tomoseg::carving
