#include <fmt/format.h>

#include "base/error.h"
#include "engine/io/stored_volume.h"

namespace tomoseg {
namespace {

std::unique_ptr<FormatWriter> CreateRaw(const std::filesystem::path& path, const Content&) {
  return std::make_unique<StoredWriter>(path, "", Compression::kNone);
}

}  // namespace

std::unique_ptr<VolumeSource> OpenRaw(std::span<const InputFile> files,
                                      const ReadOptions& options) {
  const RawLayout& layout = *options.raw;
  if (layout.size.size() < 2 || layout.size.size() > kMaxAxes ||
      std::ranges::min(layout.size) < 1) {
    throw Refusal("the shape of bare voxels needs 2 to 4 sizes, each at least 1");
  }
  Header header;
  std::ranges::copy(layout.size, header.info.shape.size.begin());
  header.info.type = layout.type;
  header.info.geometry = {.known = Geometry::Known::kNothing,
                          .unit = Geometry::Unit::kUnstated,
                          .declared_axes = static_cast<int>(layout.size.size())};
  header.stored_channels = layout.channels;
  header.offset = layout.header_bytes;
  header.big_endian = layout.big_endian;
  CheckPlausible(header.info, layout.channels);

  const int64_t size = File(OnlyFile(files)).Size();
  if (layout.header_bytes < 0 || layout.header_bytes > size) {
    throw Refusal(fmt::format("the file has {} bytes, too few for its header", size));
  }
  const int64_t needed = header.info.Bytes() * layout.channels;
  if (size - layout.header_bytes != needed) {
    throw Refusal(fmt::format(
        "the file has {} bytes of voxels, but {} of {}{} take {}", size - layout.header_bytes,
        ToString(header.info.shape), NameOf(layout.type),
        layout.channels > 1 ? fmt::format(" in {} channels", layout.channels) : "", needed));
  }
  return OpenStored(header, OpenVoxels(header, files), options);
}

const Writer kRawWriter = {FitAll, CreateRaw};

}  // namespace tomoseg
