// The kinds of TIFF, and zips of slices.

#include <fmt/format.h>

#include "base/error.h"
#include "engine/cpu/executor.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/stacks/calibration.h"
#include "engine/io/stacks/imagej.h"
#include "engine/io/stacks/ome.h"
#include "engine/io/stacks/palette.h"
#include "engine/io/stacks/png_file.h"
#include "engine/io/stacks/tiff_writer.h"
#include "engine/io/zip_writer.h"

namespace tomoseg {
namespace stacks {
namespace {

using enum VoxelType;

Fit FitAs(VoxelType type, const Content& content) {
  CheckPageCount(1.0 * content.info.shape[2] * content.info.shape[3]);
  Fit fit{type};
  NoteLostPlacement(content.info.geometry, fit.notes);
  return fit;
}

Fit FitBigTiff(const Content& content) { return FitAs(content.info.type, content); }

/// OME has no 64-bit integers.
Fit FitOme(const Content& content) {
  const VoxelType type = content.info.type;
  return FitAs(type == kInt64 ? kInt32 : type == kUint64 ? kUint32 : type, content);
}

/// Nor has ImageJ, which also takes signed bytes for unsigned ones.
Fit FitImageJ(const Content& content) {
  return content.info.type == kInt8 ? FitAs(kInt16, content) : FitOme(content);
}

Fit FitTiffSlices(const Content& content) {
  if (content.info.shape[kTimeAxis] > 1) {
    throw Refusal("a folder of slices cannot hold time points: write one TIFF");
  }
  return FitImageJ(content);
}

Fit FitPngSlices(const Content& content) {
  Fit fit = FitTiffSlices(content);
  fit.type = BytesPer(content.info.type) == 1 ? kUint8 : kUint16;
  return fit;
}

/// Labels are compressed, since they shrink to almost nothing; scans hardly would.
TiffPlan PlanOf(const Content& content, const Shape& shape) {
  const VolumeInfo& info = content.info;
  TiffPlan plan{.format = {shape[0], shape[1], info.type},
                .pages = shape[2] * shape[3],
                .calibration = CalibrationOf(info)};
  plan.description = ImageJDescription(shape, plan.calibration);
  if (content.labels) {
    plan.layout = TiffPlan::Layout::kCompressed;
    if (!content.labels->empty()) plan.remarks = EncodeLegend(*content.labels);
    if (info.type == kUint8) plan.palette = PaletteOf(*content.labels);
  }
  return plan;
}

/// Whether 32-bit offsets are sure to do, even for pixels that compression makes longer.
bool FitsClassicTiff(const TiffPlan& plan) {
  const double growth = plan.layout == TiffPlan::Layout::kCompressed ? 1.25 : 1;
  return growth * plan.pages * plan.format.PlaneBytes() + plan.MetadataBytes() < UINT32_MAX;
}

std::unique_ptr<FormatWriter> CreateImageJ(const std::filesystem::path& path,
                                           const Content& content) {
  TiffPlan plan = PlanOf(content, content.info.shape);
  if (!FitsClassicTiff(plan)) plan.layout = TiffPlan::Layout::kOneDirectory;
  return std::make_unique<TiffWriter>(path, std::move(plan));
}

std::unique_ptr<FormatWriter> CreateBigTiff(const std::filesystem::path& path,
                                            const Content& content) {
  TiffPlan plan = PlanOf(content, content.info.shape);
  plan.big_tiff = true;
  return std::make_unique<TiffWriter>(path, std::move(plan));
}

std::unique_ptr<FormatWriter> CreateOme(const std::filesystem::path& path, const Content& content) {
  TiffPlan plan = PlanOf(content, content.info.shape);
  plan.description = OmeDescription(content.info, std::exchange(plan.remarks, {}));
  // Without a unit beside it, a resolution would only mislead.
  plan.calibration = {};
  plan.big_tiff = !FitsClassicTiff(plan);
  return std::make_unique<TiffWriter>(path, std::move(plan));
}

enum class SliceKind { kTiff, kPng };

/// Only the first slice holds the legend.
template <SliceKind Kind>
class SliceWriter final : public FormatWriter {
 public:
  SliceWriter(const std::filesystem::path& path, const Content& content)
      : zip_(path),
        slices_(content.info.shape[2]),
        plan_(PlanOf(content, {{content.info.shape[0], content.info.shape[1], 1, 1}})),
        remarks_(std::exchange(plan_.remarks, {})) {}

  void Write(std::span<const std::byte> planes) override {
    const int64_t plane_bytes = plan_.format.PlaneBytes();
    const int64_t count = std::ssize(planes) / plane_bytes;
    ParallelRanges(count, [&](int64_t first, int64_t end) {
      for (int64_t plane = first; plane < end; ++plane) {
        WriteSlice(next_slice_ + plane, planes.subspan(plane * plane_bytes, plane_bytes));
      }
    });
    next_slice_ += count;
  }

  void Finish() override { zip_.Finish(); }

 private:
  void WriteSlice(int64_t slice, std::span<const std::byte> plane) {
    const size_t digits = std::max<size_t>(std::to_string(slices_ - 1).size(), 4);
    const std::filesystem::path path = zip_.Add(
        fmt::format("slice_{:0{}}.{}", slice, digits, Kind == SliceKind::kPng ? "png" : "tif"));
    TiffPlan plan = plan_;
    if (slice == 0) plan.remarks = remarks_;
    if (Kind == SliceKind::kPng) {
      return WritePngFile(path, plan.format, plan.calibration, plan.remarks, plane);
    }
    TiffWriter writer(path, std::move(plan));
    writer.Write(plane);
    writer.Finish();
  }

  ZipWriter zip_;
  int64_t slices_;
  TiffPlan plan_;
  std::string remarks_;
  int64_t next_slice_ = 0;
};

}  // namespace
}  // namespace stacks

const Writer kTiffWriter = {stacks::FitImageJ, stacks::CreateImageJ};
const Writer kBigTiffWriter = {stacks::FitBigTiff, stacks::CreateBigTiff};
const Writer kOmeTiffWriter = {stacks::FitOme, stacks::CreateOme};
const Writer kTiffSlicesWriter = {stacks::FitTiffSlices,
                                  Create<stacks::SliceWriter<stacks::SliceKind::kTiff>>};
const Writer kPngSlicesWriter = {stacks::FitPngSlices,
                                 Create<stacks::SliceWriter<stacks::SliceKind::kPng>>};

}  // namespace tomoseg
