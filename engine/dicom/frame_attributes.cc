#include "engine/dicom/frame_attributes.h"

#include <dcmtk/dcmdata/dcdeftag.h>

#include <chrono>
#include <cmath>
#include <string>

#include "base/error.h"

namespace tomoseg::dicom {
namespace {

/// Milliseconds since 1970 for a date YYYYMMDD, which may be absent, and a time HHMMSS.FFFFFF.
double ToMilliseconds(double date, double time) {
  namespace chrono = std::chrono;
  const auto digits = [](double number, double unit, double base) {
    return static_cast<int>(std::fmod(number / unit, base));
  };
  const chrono::year_month_day day =
      chrono::year(digits(date, 1e4, 1e4)) / digits(date, 100, 100) / digits(date, 1, 100);
  const double days = day.ok() ? chrono::sys_days(day).time_since_epoch().count() : 0;
  const double minutes = (days * 24 + digits(time, 1e4, 100)) * 60 + digits(time, 100, 100);
  return (minutes * 60 + std::fmod(time, 100)) * 1000;
}

}  // namespace

std::vector<FrameAttributes> FrameAttributes::Of(const Attributes& dataset) {
  const Attributes shared = dataset.FirstItem(DCM_SharedFunctionalGroupsSequence);
  std::vector<Attributes> items = dataset.Items(DCM_PerFrameFunctionalGroupsSequence);
  if (items.empty()) items.emplace_back();
  std::vector<FrameAttributes> frames;
  frames.reserve(items.size());
  for (const Attributes& own : items) frames.push_back({dataset, shared, own});
  return frames;
}

Frame FrameAttributes::Read() const {
  Frame frame;
  ReadPlane(frame);
  ReadTimes(frame);
  const DcmTagKey rescale = DCM_PixelValueTransformationSequence;
  frame.slope = Number(rescale, DCM_RescaleSlope).value_or(1);
  frame.intercept = Number(rescale, DCM_RescaleIntercept).value_or(0);
  constexpr double kLargestRescale = 1e30;  // Keeps every value within float32.
  if (frame.slope == 0 || std::isnan(frame.Rescale(1)) ||
      std::abs(frame.slope) + std::abs(frame.intercept) > kLargestRescale) {
    throw Refusal("a slice's rescale slope or intercept is malformed");
  }
  const auto acquisition =
      Hint(DCM_UnassignedPerFrameConvertedAttributesSequence, DCM_AcquisitionNumber);
  if (acquisition && std::abs(*acquisition) <= INT32_MAX) {
    frame.acquisition = static_cast<int>(*acquisition);
  }
  return frame;
}

bool FrameAttributes::IsInHounsfield() const {
  const Attributes rescale = Holder(DCM_PixelValueTransformationSequence, DCM_RescaleIntercept);
  const std::string unit = rescale.Text(DCM_RescaleType);
  return rescale.Has(DCM_RescaleIntercept) && (unit.empty() || unit == "HU");
}

Attributes FrameAttributes::Holder(const DcmTagKey& group, const DcmTagKey& tag) const {
  for (const Attributes& groups : {own_, shared_}) {
    if (const Attributes item = groups.FirstItem(group); item.Has(tag)) return item;
  }
  return dataset_;
}

std::optional<double> FrameAttributes::Hint(const DcmTagKey& group, const DcmTagKey& tag) const {
  const std::optional<double> number = Number(group, tag);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

void FrameAttributes::ReadPlane(Frame& frame) const {
  const auto length = [&](const DcmTagKey& group, const DcmTagKey& tag, int index) {
    constexpr double kFarthestMm = 1e6;
    const std::optional<double> number = Number(group, tag, index);
    if (!number || std::isnan(*number) || std::abs(*number) > kFarthestMm) {
      throw Refusal("a slice's position, orientation or pixel spacing is missing or malformed");
    }
    return *number;
  };
  Vec3 along_row;
  Vec3 along_column;
  for (int axis = 0; axis < 3; ++axis) {
    frame.position_mm[axis] = length(DCM_PlanePositionSequence, DCM_ImagePositionPatient, axis);
    along_row[axis] = length(DCM_PlaneOrientationSequence, DCM_ImageOrientationPatient, axis);
    along_column[axis] =
        length(DCM_PlaneOrientationSequence, DCM_ImageOrientationPatient, 3 + axis);
  }
  const double row_spacing_mm = length(DCM_PixelMeasuresSequence, DCM_PixelSpacing, 0);
  const double column_spacing_mm = length(DCM_PixelMeasuresSequence, DCM_PixelSpacing, 1);

  constexpr double kCosineRounding = 2e-3;
  constexpr double kFinestSpacingMm = 1e-6;
  if (std::abs(Norm(along_row) - 1) > kCosineRounding ||
      std::abs(Norm(along_column) - 1) > kCosineRounding ||
      std::abs(Dot(along_row, along_column)) > kCosineRounding ||
      std::min(row_spacing_mm, column_spacing_mm) < kFinestSpacingMm) {
    throw Refusal("a slice's orientation is not orthonormal, or its pixel spacing is not positive");
  }
  // The rounding is taken out, since ITK refuses a volume whose axes are not at right angles.
  along_row = along_row * (1 / Norm(along_row));
  along_column = along_column - along_row * Dot(along_row, along_column);
  frame.column_step_mm = along_row * column_spacing_mm;
  frame.row_step_mm = along_column * (row_spacing_mm / Norm(along_column));
  frame.thickness_mm =
      std::max(0.0, Hint(DCM_PixelMeasuresSequence, DCM_SliceThickness).value_or(0));
}

void FrameAttributes::ReadTimes(Frame& frame) const {
  const DcmTagKey cardiac = DCM_CardiacSynchronizationSequence;
  const DcmTagKey respiratory = DCM_RespiratorySynchronizationSequence;
  const auto classic = [&](const DcmTagKey& tag) {
    return Hint(DCM_UnassignedPerFrameConvertedAttributesSequence, tag);
  };
  const auto either = [](std::optional<double> a, std::optional<double> b) { return a ? a : b; };
  frame.times[kTemporalPosition] = either(Hint(DCM_FrameContentSequence, DCM_TemporalPositionIndex),
                                          classic(DCM_TemporalPositionIdentifier));
  frame.times[kCardiacPercent] = Hint(cardiac, DCM_NominalPercentageOfCardiacPhase);
  frame.times[kRespiratoryPercent] = Hint(respiratory, DCM_NominalPercentageOfRespiratoryPhase);
  frame.times[kCardiacDelayMs] =
      either(Hint(cardiac, DCM_NominalCardiacTriggerDelayTime), classic(DCM_TriggerTime));
  frame.times[kRespiratoryDelayMs] = Hint(respiratory, DCM_NominalRespiratoryTriggerDelayTime);
  if (const auto time = classic(DCM_AcquisitionTime)) {
    frame.times[kAcquisitionTimeMs] =
        ToMilliseconds(classic(DCM_AcquisitionDate).value_or(0), *time);
  }
}

}  // namespace tomoseg::dicom
