#include "engine/dicom/own_objects.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/sha256.h"

namespace tomoseg {

void Heading::Check() const {
  constexpr int32_t kHighestNumber = INT32_MAX - 20;  // Leaves room for the next.
  for (const DicomObject& object : replaces) {
    if (!IsUid(object.sop_class_uid) || !IsUid(object.sop_instance_uid) ||
        !IsUid(object.series_uid) || !IsUid(object.study_uid) || object.series_number <= 0 ||
        object.series_number > kHighestNumber) {
      throw Refusal("an object that is replaced needs its four UIDs and its series' number");
    }
  }
}

std::string Heading::Replacement() const {
  if (replaces.empty()) return {};
  const auto [first, last] = std::ranges::minmax(replaces, {}, &DicomObject::series_number);
  if (first.series_number == last.series_number) {
    return fmt::format("replaces series {}", first.series_number);
  }
  return fmt::format("replaces series {}-{}", first.series_number, last.series_number);
}

namespace dicom {
namespace {

using Uuid = unsigned __int128;

constexpr std::string_view kUuidRoot = "2.25.";  // PS3.5, B.2.

constexpr Uuid FromHalves(uint64_t high, uint64_t low) { return Uuid{high} << 64 | low; }

/// The first 32 bits, which spell "tseg", the version and the variant.
constexpr Uuid kFixedBits = FromHalves(0xFFFFFFFF'0000'F000, 0xC000'000000000000);
constexpr Uuid kMark = FromHalves(0x74736567'0000'8000, 0x8000'000000000000);

}  // namespace

std::string NewUid() {
  const std::string hex = RandomId();
  const Uuid random = FromHalves(std::stoull(hex.substr(0, 16), nullptr, 16),
                                 std::stoull(hex.substr(16), nullptr, 16));
  return fmt::format("{}{}", kUuidRoot, (random & ~kFixedBits) | kMark);
}

bool IsOwnUid(std::string_view uid) {
  constexpr size_t kDigits = 39;  // Of every number that begins with the mark.
  if (!uid.starts_with(kUuidRoot) || uid.size() != kUuidRoot.size() + kDigits) return false;
  Uuid uuid = 0;
  for (const char digit : uid.substr(kUuidRoot.size())) {
    if (digit < '0' || digit > '9') return false;
    uuid = uuid * 10 + (digit - '0');
  }
  return (uuid & kFixedBits) == kMark;
}

bool IsOwnObject(const Attributes& dataset) {
  return IsOwnUid(dataset.Text(DCM_SOPInstanceUID)) ||
         IsOwnUid(dataset.Text(DCM_SeriesInstanceUID)) ||
         dataset.Text(DCM_Manufacturer) == kProductName;
}

}  // namespace dicom
}  // namespace tomoseg
