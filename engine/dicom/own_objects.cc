#include "engine/dicom/own_objects.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include "base/sha256.h"

namespace tomoseg::dicom {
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

}  // namespace tomoseg::dicom
