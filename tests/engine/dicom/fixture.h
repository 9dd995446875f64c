#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "base/error.h"
#include "base/file.h"
#include "engine/core/random.h"
#include "engine/dicom/upload.h"
#include "tests/engine/dicom/image.h"
#include "tests/support/data.h"

namespace tomoseg {

inline constexpr int64_t kColumns = 37;
inline constexpr int64_t kRows = 29;
inline constexpr int64_t kPixels = kColumns * kRows;

inline std::string Decimals(Vec3 v) { return fmt::format("{:.7f}\\{:.7f}\\{:.7f}", v.x, v.y, v.z); }

/// An axial CT slice at `z_mm`, of 12-bit noise that depends on `key`.
inline Image Slice(double z_mm, uint64_t key) {
  Image image{{{"SOPClassUID", "1.2.840.10008.5.1.4.1.1.2"},
               {"SOPInstanceUID", fmt::format("1.2.3.4.{}", key)},
               {"SeriesInstanceUID", "1.2.3"},
               {"Modality", "CT"},
               {"PatientName", "Doe^Jane"},
               {"ImagePositionPatient", Decimals({-10, 20, z_mm})},
               {"ImageOrientationPatient", R"(1\0\0\0\1\0)"},
               {"PixelSpacing", R"(0.75\0.5)"},
               {"Columns", std::to_string(kColumns)},
               {"Rows", std::to_string(kRows)},
               {"SamplesPerPixel", "1"},
               {"PhotometricInterpretation", "MONOCHROME2"},
               {"BitsAllocated", "16"},
               {"BitsStored", "12"},
               {"HighBit", "11"},
               {"PixelRepresentation", "0"},
               {"RescaleSlope", "1"},
               {"RescaleIntercept", "-1024"}}};
  for (int64_t i = 0; i < kPixels; ++i) image.pixels.push_back(RandomBits(key, i) % 4096);
  return image;
}

/// `image` with some attributes set.
inline Image With(Image image, const std::map<std::string, std::string>& tags) {
  for (const auto& [tag, value] : tags) image.tags[tag] = value;
  return image;
}

/// The values of the Slices with keys from 0 to `count`.
inline std::vector<float> SliceValues(int count) {
  std::vector<float> values;
  for (int key = 0; key < count; ++key) {
    for (const int stored : Slice(0, key).pixels) values.push_back(stored - 1024);
  }
  return values;
}

/// Reads a plane at a time, which is the least that a caller may ask for.
inline std::vector<float> ValuesOf(VolumeSource& source) {
  VolumeView plane{source.info()};
  const int64_t planes = plane.shape[2] * plane.shape[kTimeAxis];
  plane.shape.size[2] = plane.shape.size[kTimeAxis] = 1;
  std::vector<std::byte> bytes(plane.Bytes());
  plane.data = bytes.data();
  std::vector<float> values;
  for (int64_t i = 0; i < planes; ++i) {
    source.Read(bytes);
    plane.Visit(
        [&](auto* first) { values.insert(values.end(), first, first + plane.shape.Count()); });
  }
  return values;
}

inline auto HasNote(const std::string& part) { return testing::Contains(testing::HasSubstr(part)); }

/// Builds an upload of blobs, file by file.
class DicomTest : public testing::Test {
 protected:
  void AddFile(const std::string& name, std::string_view bytes) {
    files_.push_back({name, folder_ / RandomId()});
    File::Create(files_.back().path).Append(AsBytes(bytes));
  }
  void Add(const Image& image) { AddFile(fmt::format("IM{}", files_.size()), Encode(image)); }
  /// Slices 2 mm apart, with keys from 0 to `count`.
  void AddSlices(int count, const std::map<std::string, std::string>& tags = {}) {
    for (int key = 0; key < count; ++key) Add(With(Slice(2 * key, key), tags));
  }

  DicomUpload Upload() const { return {files_, folder_ / "scratch", limits_}; }
  std::unique_ptr<DicomVolume> Open(const DicomOptions& options = {}) const {
    return Upload().Open(options);
  }
  std::vector<float> Values(const DicomOptions& options = {}) const {
    return ValuesOf(*Open(options));
  }
  /// The message with which opening or reading is refused, or "accepted".
  std::string Verdict(const DicomOptions& options = {}) const {
    try {
      Values(options);
    } catch (const Refusal& refusal) {
      return refusal.what();
    }
    return "accepted";
  }

  TemporaryFolder folder_;
  std::vector<InputFile> files_;
  UploadLimits limits_;
};

}  // namespace tomoseg
