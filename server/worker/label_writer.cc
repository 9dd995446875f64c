#include "server/worker/label_writer.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "server/worker/legend.h"

namespace tomoseg {
namespace {

std::span<const Label> VoxelsOf(const VolumeView& labels) {
  return {static_cast<const Label*>(labels.data), static_cast<size_t>(labels.shape.Count())};
}

/// Whether the file will offer a label above 255 to paint with.
bool ListsWideLabel(const Task& task) {
  const v1::Format format = task.spec.format();
  const auto& legend = task.report.legend();
  return (format == v1::FORMAT_AMIRA || format == v1::FORMAT_SLICER_SEGMENTATION) &&
         !legend.empty() && legend.rbegin()->label() > UINT8_MAX;
}

}  // namespace

bool FitsBytes(const VolumeView& labels) {
  const std::span<const Label> all = VoxelsOf(labels);
  return std::accumulate(all.begin(), all.end(), Label{0}, std::bit_or()) <= UINT8_MAX;
}

VolumeInfo LabelsOn(const VolumeInfo& grid, bool as_bytes) {
  return {grid.shape, grid.geometry, as_bytes ? VoxelType::kUint8 : VoxelType::kUint16};
}

void WriteLabelsTo(VolumeWriter& writer, const VolumeView& labels, bool as_bytes,
                   const Progress& progress) {
  constexpr size_t kSlabVoxels = 1 << 20;
  const std::span<const Label> all = VoxelsOf(labels);
  std::vector<uint8_t> bytes;
  for (size_t first = 0; first < all.size(); first += kSlabVoxels) {
    progress.Report(static_cast<double>(first) / all.size());
    const auto slab = all.subspan(first, std::min(kSlabVoxels, all.size() - first));
    if (as_bytes) bytes.assign(slab.begin(), slab.end());
    writer.Write(as_bytes ? std::as_bytes(std::span(bytes)) : std::as_bytes(slab));
  }
}

LabelWriter::LabelWriter(Task& task, const std::string& role, const std::filesystem::path& path,
                         const VolumeInfo& grid, bool fit_bytes)
    : as_bytes_(fit_bytes && !ListsWideLabel(task)),
      writer_(task, role, path, LabelsOn(grid, as_bytes_), LegendOf(task)) {}

}  // namespace tomoseg
