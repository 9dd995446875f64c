// The part of DicomUpload that deals with SEGs.

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "engine/dicom/upload.h"

namespace tomoseg {

using dicom::Instance;

bool DicomUpload::MeansSegmentation(const DicomOptions& options) const {
  const std::vector<Instance>& files = catalogue_.segmentations;
  if (options.series_uid.empty()) return !files.empty() && catalogue_.series.empty();
  return std::ranges::count(files, options.series_uid, &Instance::series_uid) > 0;
}

std::unique_ptr<SegVolume> DicomUpload::OpenSegmentation(const DicomOptions& options,
                                                         const SourceSlices* series) const {
  return OpenSegmentation(ChooseSegmentation(options, series), options, series);
}

const Instance& DicomUpload::ChooseSegmentation(const DicomOptions& options,
                                                const SourceSlices* series) const {
  std::vector<const Instance*> chosen;
  for (const Instance& file : catalogue_.segmentations) {
    if (options.series_uid.empty() || file.series_uid == options.series_uid) {
      chosen.push_back(&file);
    }
  }
  if (chosen.empty()) throw Refusal("labels in DICOM are a SEG, and the upload holds none");
  const size_t count = chosen.size();
  if (count > 1 && series != nullptr) {
    std::erase_if(chosen, [&](const Instance* file) {
      return !dicom::SegFile(file->path).BelongsTo(*series);
    });
  }
  if (chosen.size() != 1) {
    throw Refusal(fmt::format("the upload holds {} SEGs: give the file of one", count));
  }
  return *chosen.front();
}

std::unique_ptr<SegVolume> DicomUpload::OpenSegmentation(const Instance& file,
                                                         const DicomOptions& options,
                                                         const SourceSlices* series) const {
  std::optional<SourceSlices> beside;
  if (series == nullptr && !catalogue_.series.empty()) {
    const dicom::SegFile seg(file.path);
    for (const dicom::Series& candidate : catalogue_.series) {
      if (!seg.RefersTo(candidate.first->series_uid)) continue;
      try {
        const auto [stack, grid] = Arrange(candidate, options);
        series = &beside.emplace(dicom::SourceSlicesOf(stack, grid));
        break;
      } catch (const Refusal&) {
        continue;  // The SEG does not need its series, which may be there only in part.
      }
    }
  }
  auto volume = std::make_unique<SegVolume>(file.path, options.segments, series);
  constexpr int64_t kMostPlaneVoxels = int64_t{1} << 28;  // A plane is painted whole.
  if (volume->info().Bytes() > limits_.expanded_bytes ||
      volume->info().shape.Stride(2) > kMostPlaneVoxels) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("the SEG would make too large a volume: {}",
                                                        ToString(volume->info().shape)));
  }
  return volume;
}

SeriesSummary DicomUpload::SummarizeSegmentation(const Instance& file) const {
  SeriesSummary summary{file.series_uid, std::nullopt, "SEG", file.description};
  try {
    const dicom::SegFile seg(file.path);
    summary.frames = std::ssize(seg.frames());
    summary.shape.size = {seg.format().columns, seg.format().rows, summary.frames, 1};
    summary.segments = seg.segments();
    const std::unique_ptr<SegVolume> volume = OpenSegmentation(file, {}, nullptr);
    ForEachSlab(*volume, [](int64_t /*first_voxel*/, const VolumeView& /*slab*/) {});
    summary.SetGrid(volume->info());
  } catch (const Refusal& refusal) {
    summary.unusable = refusal.what();
  }
  return summary;
}

}  // namespace tomoseg
