#include "engine/dicom/source_slices.h"

#include <fmt/format.h>

#include <map>
#include <stdexcept>
#include <type_traits>

#include "base/error.h"
#include "base/file.h"
#include "engine/cpu/executor.h"
#include "engine/dicom/own_objects.h"

namespace tomoseg {
namespace {

/// Fills `plane` from one time point of `labels`. `to_label` leads from a pixel to a voxel.
template <typename T>
void SamplePlane(const T* labels, const Shape& shape, int64_t time, const Affine& to_label,
                 const Shape& source_shape, Label* plane) {
  for (int64_t y = 0; y < source_shape[1]; ++y) {
    for (int64_t x = 0; x < source_shape[0]; ++x, ++plane) {
      const Vec3 at = to_label(ToVec3({x, y}));
      const auto round = [](double index) { return std::llrint(NearestIndex(index)); };
      const Point nearest = {round(at.x), round(at.y), round(at.z), time};
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 voxels are numbers.
      if (shape.Contains(nearest)) *plane = static_cast<Label>(labels[shape.Index(nearest)]);
    }
  }
}

/// Passes each field of a SourceSlices to `archive`, which either saves or loads it.
template <typename Source, typename Archive>
void Transfer(Source& source, Archive& archive) {
  archive(source.shape, source.column_step_mm, source.row_step_mm, source.study_uid,
          source.series_uid, source.frame_of_reference_uid, source.first_file, source.thickness_mm,
          source.is_even, source.may_be_lossy, source.volume);
  if constexpr (!std::is_const_v<Source>) {
    source.slices.resize(source.shape[2] * source.shape[kTimeAxis]);
  }
  for (auto& slice : source.slices) {
    archive(slice.position_mm, slice.origin, slice.frame, slice.sop_class_uid,
            slice.sop_instance_uid, slice.is_in_multiframe);
  }
}

struct Saver {
  std::string bytes;

  void operator()(const auto&... fields) { (Put(fields), ...); }
  void Put(const std::string& text) { bytes.append(text.c_str(), text.size() + 1); }
  void Put(const std::filesystem::path& path) { Put(std::filesystem::absolute(path).string()); }
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void Put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }
};

struct Loader {
  std::string_view bytes;

  void operator()(auto&... fields) { (Get(fields), ...); }
  void Get(std::string& text) {
    text = Take(bytes.find('\0'));
    Take(1);
  }
  void Get(std::filesystem::path& path) {
    std::string text;
    Get(text);
    path = text;
  }
  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void Get(T& value) {
    Take(sizeof(value)).copy(reinterpret_cast<char*>(&value), sizeof(value));
  }
  std::string_view Take(size_t count) {
    if (count > bytes.size()) throw std::runtime_error("the saved source slices are cut short");
    return std::exchange(bytes, bytes.substr(count)).substr(0, count);
  }
};

}  // namespace

void SourceSlices::Save(const std::filesystem::path& path) const {
  Saver saver;
  Transfer(*this, saver);
  File::Create(path).Append(AsBytes(saver.bytes));
}

SourceSlices SourceSlices::Load(const std::filesystem::path& path) {
  const MappedFile file(path);
  Loader loader{file.text()};
  SourceSlices source;
  Transfer(source, loader);
  return source;
}

void CheckCanBeReferredTo(const SourceSlices& source) {
  const auto check = [](const std::string& uid, const char* keyword) {
    if (IsUid(uid)) return;
    throw Refusal(fmt::format("a slice's {} is {}, so no DICOM result can refer to the series",
                              keyword, uid.empty() ? "empty" : "malformed"));
  };
  check(source.study_uid, "StudyInstanceUID");
  check(source.series_uid, "SeriesInstanceUID");
  std::map<std::string_view, FileOrigin> file_by_uid;
  for (const SourceSlice& slice : source.slices) {
    check(slice.sop_class_uid, "SOPClassUID");
    check(slice.sop_instance_uid, "SOPInstanceUID");
    if (file_by_uid.emplace(slice.sop_instance_uid, slice.origin).first->second != slice.origin) {
      throw Refusal("slices share a SOPInstanceUID, so no DICOM result can refer to the series");
    }
  }
  check(source.frame_of_reference_uid, "FrameOfReferenceUID");
}

bool LiesOnSourceSlices(const VolumeInfo& volume, const SourceSlices& source) {
  if (volume.shape != source.shape) return false;
  const Affine to_index = volume.geometry.to_patient.Inverse();
  const double drift =
      Norm(to_index.Direction(source.column_step_mm) - Vec3{1, 0, 0}) * source.shape[0] +
      Norm(to_index.Direction(source.row_step_mm) - Vec3{0, 1, 0}) * source.shape[1];
  for (int64_t index = 0; const SourceSlice& slice : source.slices) {
    const Vec3 shift = to_index(slice.position_mm) - ToVec3({0, 0, index++ % source.shape[2]});
    if (Norm(shift) + drift >= 0.49) return false;  // Some pixel might have another nearest voxel.
  }
  return true;
}

Volume<Label> OntoSourceSlices(const VolumeView& labels, const SourceSlices& source) {
  const int64_t slices = source.shape[2];
  if (labels.shape[kTimeAxis] != source.shape[kTimeAxis] ||
      std::ssize(source.slices) != slices * source.shape[kTimeAxis]) {
    throw std::invalid_argument("the labels and the source slices do not belong together");
  }
  const Vec3 first_mm = source.slices.front().position_mm;
  const Vec3 slice_step_mm =
      slices > 1 ? (source.slices[slices - 1].position_mm - first_mm) * (1.0 / (slices - 1))
                 : labels.geometry.to_patient.steps[2];
  const Geometry geometry{
      .to_patient = {{source.column_step_mm, source.row_step_mm, slice_step_mm}, first_mm},
      .time_step_s = labels.geometry.time_step_s};

  auto result = Volume<Label>::Zeros(source.shape, geometry);
  const Affine from_patient = labels.geometry.to_patient.Inverse();
  ParallelRanges(std::ssize(source.slices), [&](int64_t begin, int64_t end) {
    for (int64_t plane = begin; plane < end; ++plane) {
      const Affine to_patient{geometry.to_patient.steps, source.slices[plane].position_mm};
      labels.Visit([&](const auto* voxels) {
        SamplePlane(voxels, labels.shape, plane / slices, from_patient * to_patient, source.shape,
                    &result.voxels[plane * source.shape.Stride(2)]);
      });
    }
  });
  return result;
}

}  // namespace tomoseg
