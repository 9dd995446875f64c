#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/error.h"
#include "engine/io/formats.h"

namespace tomoseg {
namespace {

/// Whether `value` is exactly a value of To.
template <typename To, typename From>
bool Holds(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return std::in_range<To>(value);
  } else {
    // Every value of every voxel type is a long double.
    static_assert(std::numeric_limits<long double>::digits >= 64);
    using Wide = std::conditional_t<sizeof(From) < 8 && sizeof(To) < 8, double, long double>;
    const Wide wide = value;
    if (!std::isfinite(wide)) return Limits::has_infinity;
    return wide >= Limits::lowest() && wide <= Limits::max() &&
           static_cast<Wide>(static_cast<To>(value)) == wide;
  }
}

template <typename From, typename To>
void ConvertExactly(std::span<const From> from, To* to) {
  const auto misfit = std::ranges::find_if_not(from, [](From value) { return Holds<To>(value); });
  if (misfit != from.end()) {
    throw Refusal(
        fmt::format("the output's format stores these voxels as {}, which cannot hold the value "
                    "{}: write NRRD or NIfTI",
                    NameOf(VoxelTypeOf<To>()), *misfit));
  }
  std::ranges::copy(from, to);
}

}  // namespace

void CheckWritable(FileFormat format, const VolumeInfo& info, const std::optional<Legend>& labels) {
  WriterOf(format).fit({info, labels});
}

VolumeWriter::VolumeWriter(const std::filesystem::path& path, FileFormat format,
                           const VolumeInfo& info, const std::optional<Legend>& labels)
    : info_(info), unwritten_bytes_(info.Bytes()) {
  const Writer& writer = WriterOf(format);
  Content content{info, labels};
  Fit fit = writer.fit(content);
  content.info.type = stored_type_ = fit.type;
  notes_ = std::move(fit.notes);
  if (fit.type != info.type && !labels) {
    notes_.push_back(fmt::format("the output's format has no {}: the values are the same, as {}",
                                 NameOf(info.type), NameOf(fit.type)));
  }
  writer_ = writer.create(path, content);
}

VolumeWriter::~VolumeWriter() = default;

void VolumeWriter::Write(std::span<const std::byte> slab) {
  constexpr size_t kSlabBytes = size_t{4} << 20;
  unwritten_bytes_ -= std::ssize(slab);
  if (unwritten_bytes_ < 0) throw std::logic_error("more voxels were written than the volume has");
  const size_t plane_bytes = info_.shape.Stride(2) * BytesPer(info_.type);
  while (!slab.empty()) {
    size_t taken = std::min(slab.size(), std::max(kSlabBytes, plane_bytes));
    if (partial_plane_.empty() && taken >= plane_bytes) {
      taken -= taken % plane_bytes;
      WritePlanes(slab.first(taken));
    } else {
      taken = std::min(taken, plane_bytes - partial_plane_.size());
      partial_plane_.insert(partial_plane_.end(), slab.begin(), slab.begin() + taken);
      if (partial_plane_.size() == plane_bytes) {
        WritePlanes(partial_plane_);
        partial_plane_.clear();
      }
    }
    slab = slab.subspan(taken);
  }
}

void VolumeWriter::WritePlanes(std::span<const std::byte> planes) {
  if (stored_type_ == info_.type) return writer_->Write(planes);
  const size_t count = planes.size() / BytesPer(info_.type);
  HostBuffer<std::byte> stored(count * BytesPer(stored_type_));
  VisitVoxelType(info_.type, [&](auto from) {
    VisitVoxelType(stored_type_, [&](auto to) {
      ConvertExactly(std::span(reinterpret_cast<const decltype(from)*>(planes.data()), count),
                     reinterpret_cast<decltype(to)*>(stored.data()));
    });
  });
  writer_->Write(stored);
}

void VolumeWriter::Finish() {
  if (unwritten_bytes_ != 0) throw std::logic_error("the volume was finished before its end");
  writer_->Finish();
}

}  // namespace tomoseg
