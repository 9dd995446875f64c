#include "server/worker/label_writer.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

namespace tomoseg {
namespace {

std::span<const Label> VoxelsOf(const VolumeView& labels) {
  return {static_cast<const Label*>(labels.data), static_cast<size_t>(labels.shape.Count())};
}

}  // namespace

bool FitsBytes(const VolumeView& labels) {
  const std::span<const Label> all = VoxelsOf(labels);
  return std::accumulate(all.begin(), all.end(), Label{0}, std::bit_or()) <= UINT8_MAX;
}

LabelWriter::LabelWriter(const std::filesystem::path& path, FileFormat format,
                         const VolumeInfo& grid, bool as_bytes)
    : as_bytes_(as_bytes),
      writer_(path, format,
              {grid.shape, grid.geometry, as_bytes ? VoxelType::kUint8 : VoxelType::kUint16}) {}

void LabelWriter::Write(const VolumeView& labels, const Progress& progress) {
  constexpr size_t kSlabVoxels = 1 << 20;
  const std::span<const Label> all = VoxelsOf(labels);
  std::vector<uint8_t> bytes;
  for (size_t first = 0; first < all.size(); first += kSlabVoxels) {
    progress.Report(static_cast<double>(first) / all.size());
    const auto slab = all.subspan(first, std::min(kSlabVoxels, all.size() - first));
    if (as_bytes_) bytes.assign(slab.begin(), slab.end());
    writer_.Write(as_bytes_ ? std::as_bytes(std::span(bytes)) : std::as_bytes(slab));
  }
}

void WriteLabelFile(const std::filesystem::path& path, FileFormat format, const VolumeView& labels,
                    const Progress& progress) {
  LabelWriter writer(path, format, labels, FitsBytes(labels));
  writer.Write(labels, progress);
  writer.Finish();
}

}  // namespace tomoseg
