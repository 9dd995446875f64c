#include <stdexcept>

#include "engine/io/grid.h"
#include "engine/io/hdf5_library.h"
#include "engine/io/legend_text.h"
#include "engine/io/stored_volume.h"
#include "engine/io/units.h"

namespace tomoseg {
namespace hdf5 {
namespace {

void Check(int64_t result) {
  if (result < 0) throw std::runtime_error("cannot write the HDF5 file");
}

/// One value is a scalar.
void SetAttribute(hid_t object, const char* name, hid_t type, hsize_t count, const void* values) {
  const Id space(count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, nullptr));
  const Id attribute(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
  Check(H5Awrite(attribute, type, values));
}

void SetNumbers(hid_t object, const char* name, const std::vector<double>& numbers) {
  SetAttribute(object, name, H5T_NATIVE_DOUBLE, numbers.size(), numbers.data());
}

void SetTexts(hid_t object, const char* name, std::span<const char* const> texts) {
  const Id type(H5Tcopy(H5T_C_S1));
  Check(H5Tset_size(type, H5T_VARIABLE));
  SetAttribute(object, name, type, texts.size(), static_cast<const void*>(texts.data()));
}

void SetText(hid_t object, const char* name, const std::string& text) {
  SetTexts(object, name, std::array{text.c_str()});
}

void Describe(hid_t array, const Content& content) {
  const Geometry& geometry = content.info.geometry;
  const int axes = DeclaredAxes(content.info);
  constexpr std::array kLabels = {"t", "z", "y", "x"};
  SetTexts(array, kAxesKey, std::span(kLabels).last(axes));
  if (content.labels && !content.labels->empty()) {
    SetText(array, kLegendKey, EncodeLegend(*content.labels));
  }
  if (geometry.time_step_s > 0) SetNumbers(array, kTimeStepKey, {geometry.time_step_s});
  if (geometry.known == Geometry::Known::kNothing) return;

  const Vec3 spacing_um = SpacingsMm(geometry) * 1e3;
  SetNumbers(array, kSpacingKey, {spacing_um.z, spacing_um.y, spacing_um.x});
  SetText(array, kUnitKey, std::string(SymbolOf(geometry.unit)));
  if (!IsPlaced(geometry)) return;
  const Affine& affine = geometry.to_patient;
  std::vector<double> directions;
  for (const Vec3& step : affine.steps) {
    for (int row = 0; row < 3; ++row) directions.push_back(step[row] / Norm(step));
  }
  SetNumbers(array, kOriginKey, {affine.origin.x, affine.origin.y, affine.origin.z});
  SetNumbers(array, kDirectionsKey, directions);
}

/// One array, "/data", with x last.
class Hdf5Writer final : public FormatWriter {
 public:
  Hdf5Writer(const std::filesystem::path& path, const Content& content)
      : info_(content.info),
        axes_(DeclaredAxes(info_)),
        file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, FileAccess())),
        space_(H5Screate_simple(axes_, Last(Reversed(info_.shape.size)).data(), nullptr)) {
    const Id creation(H5Pcreate(H5P_DATASET_CREATE));
    Check(H5Pset_obj_track_times(creation, false));  // Equal results are then equal files.
    if (content.labels) {
      constexpr int64_t kChunkVoxels = int64_t{1} << 22;
      const int64_t height = info_.shape[1];
      const int64_t bands = std::min(1 + (info_.shape.Stride(2) - 1) / kChunkVoxels, height);
      chunk_rows_ = 1 + (height - 1) / bands;
      const Point chunk = {info_.shape[0], chunk_rows_, 1, 1};
      Check(H5Pset_chunk(creation, axes_, Last(Reversed(chunk)).data()));
      Check(H5Pset_deflate(creation, 1));
    }
    array_ = Id(H5Dcreate2(file_, "data", NativeType(info_.type), space_, H5P_DEFAULT, creation,
                           H5P_DEFAULT));
    Describe(array_, content);
  }

  void Write(std::span<const std::byte> planes) override {
    const Shape& shape = info_.shape;
    const int64_t plane_bytes = shape.Stride(2) * BytesPer(info_.type);
    while (!planes.empty()) {
      const int64_t z = written_planes_ % shape[2];
      const int64_t count = std::min(std::ssize(planes) / plane_bytes, shape[2] - z);
      const Point first = {0, 0, z, written_planes_ / shape[2]};
      const std::span block = planes.first(count * plane_bytes);
      chunk_rows_ > 0 ? WriteChunks(first, block) : WritePlain(first, count, block);
      planes = planes.subspan(count * plane_bytes);
      written_planes_ += count;
    }
  }

  void Finish() override {
    Check(H5Fflush(file_, H5F_SCOPE_LOCAL));
    array_ = Id();
    file_ = Id();
  }

 private:
  using Extent = std::array<hsize_t, kMaxAxes>;

  void WritePlain(const Point& first, int64_t count, std::span<const std::byte> planes) {
    const Extent size = Reversed({info_.shape[0], info_.shape[1], count, 1});
    Check(H5Sselect_hyperslab(space_, H5S_SELECT_SET, Last(Reversed(first)).data(), nullptr,
                              Last(size).data(), nullptr));
    const Id memory(H5Screate_simple(axes_, Last(size).data(), nullptr));
    Check(H5Dwrite(array_, NativeType(info_.type), memory, space_, H5P_DEFAULT, planes.data()));
  }

  /// The library's own filter would deflate them several times more slowly.
  void WriteChunks(Point at, std::span<const std::byte> planes) {
    const int64_t row_bytes = info_.shape[0] * BytesPer(info_.type);
    for (; !planes.empty(); ++at[2]) {
      for (at[1] = 0; at[1] < info_.shape[1]; at[1] += chunk_rows_) {
        const int64_t rows = std::min(chunk_rows_, info_.shape[1] - at[1]);
        std::vector<std::byte> chunk;
        ByteWriter stream(
            [&](auto bytes) { chunk.insert(chunk.end(), bytes.begin(), bytes.end()); },
            Compression::kZlib);
        stream.Write(planes.first(rows * row_bytes));
        stream.Write(std::vector<std::byte>((chunk_rows_ - rows) * row_bytes));  // Past the edge.
        stream.Finish();
        Check(H5Dwrite_chunk(array_, H5P_DEFAULT, /*filters=*/0, Last(Reversed(at)).data(),
                             chunk.size(), chunk.data()));
        planes = planes.subspan(rows * row_bytes);
      }
    }
  }

  static Extent Reversed(const Point& point) {
    Extent extent;
    std::ranges::reverse_copy(point, extent.begin());
    return extent;
  }

  /// The part for the axes that the array has.
  std::span<const hsize_t> Last(const Extent& extent) const {
    return std::span(extent).last(axes_);
  }

  VolumeInfo info_;
  int axes_;
  Id file_, space_, array_;
  /// Zero unless the array is compressed.
  int64_t chunk_rows_ = 0;
  int64_t written_planes_ = 0;
};

}  // namespace
}  // namespace hdf5

const Writer kHdf5Writer = {FitAll, Create<hdf5::Hdf5Writer>};

}  // namespace tomoseg
