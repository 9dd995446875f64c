#include <cstring>

#include "base/error.h"
#include "engine/io/byte_stream.h"
#include "engine/io/formats.h"
#include "engine/io/hdf5_array.h"

namespace tomoseg {
namespace hdf5 {
namespace {

class Hdf5Source final : public VolumeSource {
 public:
  Hdf5Source(Array array, int channel) : array_(std::move(array)), channel_(channel) {
    const Id access = AccessWithinFile();
    if (!array_.chunk.empty()) CacheOneLayerOfChunks(access);
    id_ = Id(H5Dopen2(array_.file, array_.path.c_str(), access));
    space_ = Id(H5Dget_space(id_));
    has_deflated_planes_ = HasDeflatedPlanes();
  }

  const VolumeInfo& info() const override { return array_.info; }
  Legend legend() const override { return array_.legend; }
  int channels() const override { return array_.channels; }
  std::vector<std::string> notes() const override { return array_.notes; }

  void Read(std::span<std::byte> slab) override {
    const Shape& shape = info().shape;
    const int64_t plane_bytes = shape.Stride(2) * BytesPer(info().type);
    while (!slab.empty()) {
      const int64_t z = read_planes_ % shape[2];
      const int64_t count =
          has_deflated_planes_ ? 1 : std::min(std::ssize(slab) / plane_bytes, shape[2] - z);
      const Point first = {0, 0, z, read_planes_ / shape[2]};
      const std::span block = slab.first(count * plane_bytes);
      if (!has_deflated_planes_ || !InflatePlane(first, block)) {
        ReadBlock(first, {{shape[0], shape[1], count, 1}}, block);
      }
      slab = slab.subspan(count * plane_bytes);
      read_planes_ += count;
    }
  }

 private:
  /// Of the array's axis `i`; kMaxAxes for the channels.
  int AxisOf(size_t i) const {
    return std::ranges::find(kAxisNames, array_.axes[i]) - kAxisNames.begin();
  }

  /// Otherwise a chunk would be inflated anew for each slab that crosses it.
  void CacheOneLayerOfChunks(hid_t access) const {
    constexpr double kMostBytes = 0x1p30;
    constexpr size_t kSlots = 100'003;
    double bytes = BytesPer(info().type);
    for (size_t i = 0; i < array_.size.size(); ++i) {
      bytes *= array_.chunk[i] + (AxisOf(i) < 2 ? array_.size[i] : 0);
    }
    H5Pset_chunk_cache(access, kSlots, static_cast<size_t>(std::min(bytes, kMostBytes)),
                       /*rdcc_w0=*/1.0);
  }

  /// Whether each chunk is one plane as it lies in memory, deflated: so we and ITK write them.
  bool HasDeflatedPlanes() const {
    if (array_.chunk.empty() || !array_.axes.ends_with("yx")) return false;
    for (size_t i = 0; i < array_.size.size(); ++i) {
      if (array_.chunk[i] != (AxisOf(i) < 2 ? array_.size[i] : 1)) return false;
    }
    const Id creation(H5Dget_create_plist(id_));
    return H5Tequal(Id(H5Dget_type(id_)), NativeType(info().type)) > 0 &&
           H5Pget_nfilters(creation) == 1 &&
           H5Pget_filter2(creation, 0, nullptr, nullptr, nullptr, 0, nullptr, nullptr) ==
               H5Z_FILTER_DEFLATE;
  }

  /// Several times faster than the library, which is left any chunk that is absent or odd.
  bool InflatePlane(const Point& first, std::span<std::byte> plane) const {
    const std::vector<hsize_t> start = StartOf(first);
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(id_, start.data(), &bytes) < 0 || bytes == 0 ||
        bytes > 2 * plane.size()) {
      return false;
    }
    std::vector<std::byte> chunk(bytes);
    uint32_t skipped_filters = 0;
    return H5Dread_chunk(id_, H5P_DEFAULT, start.data(), &skipped_filters, chunk.data()) >= 0 &&
           skipped_filters == 0 && InflateWhole(chunk, plane);
  }

  /// Along each of the array's axes.
  std::vector<hsize_t> StartOf(const Point& first) const {
    std::vector<hsize_t> start(array_.axes.size());
    for (size_t i = 0; i < start.size(); ++i) {
      start[i] = AxisOf(i) < kMaxAxes ? first[AxisOf(i)] : channel_;
    }
    return start;
  }

  void ReadBlock(const Point& first, const Shape& block, std::span<std::byte> out) {
    const size_t rank = array_.axes.size();
    const std::vector<hsize_t> start = StartOf(first);
    std::vector<hsize_t> size(rank);
    // How far apart the neighbours along x, y and z come from the library.
    Point strides{};
    int64_t stride = 1;
    bool in_order = true;
    for (size_t i = rank; i-- > 0; stride *= size[i]) {
      const int axis = AxisOf(i);
      size[i] = axis < kMaxAxes ? block[axis] : 1;
      if (size[i] == 1) continue;
      strides[axis] = stride;
      in_order &= stride == block.Stride(axis);
    }
    HostBuffer<std::byte> stored(in_order ? 0 : out.size());
    const Id memory(H5Screate_simple(rank, size.data(), nullptr));
    if (H5Sselect_hyperslab(space_, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr) <
            0 ||
        H5Dread(id_, NativeType(info().type), memory, space_, H5P_DEFAULT,
                in_order ? out.data() : stored.data()) < 0) {
      throw Refusal("the HDF5 file is damaged: its array cannot be read");
    }
    if (in_order) return;
    VisitVoxelType(info().type, [&]<typename T>(T) {
      const auto* from = reinterpret_cast<const T*>(stored.data());
      auto* to = reinterpret_cast<T*>(out.data());
      for (int64_t z = 0; z < block[2]; ++z) {
        for (int64_t y = 0; y < block[1]; ++y) {
          for (int64_t x = 0; x < block[0]; ++x) {
            *to++ = from[x * strides[0] + y * strides[1] + z * strides[2]];
          }
        }
      }
    });
  }

  Array array_;
  int channel_;
  Id id_, space_;
  bool has_deflated_planes_ = false;
  int64_t read_planes_ = 0;
};

/// The signature may follow a block of the user's, as in MATLAB's files.
bool IsHdf5(std::string_view start) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  constexpr size_t kUserBlockBytes = 512;
  return start.starts_with(kSignature) ||
         start.substr(std::min(kUserBlockBytes, start.size())).starts_with(kSignature);
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  return std::make_unique<Hdf5Source>(FindArray(OnlyFile(files), options.dataset),
                                      options.channel.value_or(0));
}

}  // namespace
}  // namespace hdf5

const Reader kHdf5Reader = {hdf5::IsHdf5, hdf5::Open};

}  // namespace tomoseg
