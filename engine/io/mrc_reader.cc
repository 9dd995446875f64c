#include <cstring>

#include "base/error.h"
#include "engine/core/own_frame.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/mrc.h"
#include "engine/io/stored_volume.h"

namespace tomoseg {
namespace mrc {
namespace {

constexpr std::array kKnownModes = {0, 1, 2, 3, 4, 6, 12, 16, 101};

struct ParsedHeader {
  MrcHeader fields;
  bool big_endian = false;
};

/// Old files have no magic word and many a wrong machine stamp, so the fields themselves decide.
std::optional<ParsedHeader> Parse(std::string_view start) {
  if (start.size() < sizeof(MrcHeader)) return std::nullopt;
  for (const bool big_endian : {false, true}) {
    MrcHeader h{};
    std::memcpy(&h, start.data(), sizeof(h));
    if (big_endian) SwapBytes(std::as_writable_bytes(std::span(&h, 1)), VoxelType::kInt32);
    if (start.substr(offsetof(MrcHeader, magic)).starts_with("MAP") && h.axes[0] == 0) {
      h.axes = kPlainAxes;
    }
    if (std::ranges::min(h.size) > 0 && std::ranges::count(kKnownModes, h.mode) > 0 &&
        std::ranges::is_permutation(h.axes, kPlainAxes)) {
      return ParsedHeader{h, big_endian};
    }
  }
  return std::nullopt;
}

Geometry GeometryOf(const MrcHeader& h) {
  Geometry geometry{.known = Geometry::Known::kNothing, .unit = Geometry::Unit::kUnstated};
  const std::array<Vec3, 3> edges = CellEdges(h.angles_degrees);
  Affine affine;
  for (int axis = 0; axis < 3; ++axis) {
    const int edge = h.axes[axis] - 1;
    double spacing = static_cast<double>(h.cell_angstrom[edge]) /
                     (h.samples[edge] > 0 ? h.samples[edge] : h.size[axis]);
    if (spacing == 0 && axis == 2 && h.size[2] == 1) spacing = Norm(affine.steps[0]);
    if (spacing == 0) return geometry;
    affine.steps[axis] = edges[edge] * spacing;
  }
  affine.origin = {h.origin_angstrom[0], h.origin_angstrom[1], h.origin_angstrom[2]};
  if (affine.origin == Vec3{} || !std::isfinite(Norm(affine.origin))) {
    affine.origin = affine.Direction(ToVec3({h.start[0], h.start[1], h.start[2]}));
  }
  geometry.to_patient = Scaled(affine, kAngstromMm);
  geometry.unit = Geometry::Unit::kNanometre;
  SetOwnFrame(geometry);
  return geometry;
}

VoxelType TypeOf(const MrcHeader& h) {
  constexpr int32_t kImodStamp = 1146047817;
  constexpr int32_t kImodSignedBytes = 1;
  switch (h.mode) {
    case kBytes: {
      // The standard's bytes are signed, but IMOD's and those of older programs may not be.
      const bool is_signed = h.imod_stamp == kImodStamp ? (h.imod_flags & kImodSignedBytes) != 0
                                                        : h.min < 0 || h.max <= INT8_MAX;
      return is_signed ? VoxelType::kInt8 : VoxelType::kUint8;
    }
    case kShorts:
      return VoxelType::kInt16;
    case kUnsignedShorts:
      return VoxelType::kUint16;
    case kFloats:
    case kHalves:
      return VoxelType::kFloat32;
    case kRgb:
      return VoxelType::kUint8;
    default:
      throw Refusal("the MRC file's voxels are complex or of 4 bits: save them as plain numbers");
  }
}

/// 16-bit floats as 32-bit ones.
class WidenedHalves final : public ByteSource {
 public:
  WidenedHalves(std::unique_ptr<ByteSource> halves, bool big_endian)
      : halves_(std::move(halves)), big_endian_(big_endian) {}

  void Read(std::span<std::byte> bytes) override {
    std::vector<uint16_t> halves(bytes.size() / sizeof(float));
    const std::span stored = std::as_writable_bytes(std::span(halves));
    halves_->Read(stored);
    if (big_endian_) SwapBytes(stored, VoxelType::kUint16);
    std::ranges::transform(halves, reinterpret_cast<float*>(bytes.data()), [](uint32_t half) {
      const uint32_t bits = (half & 0x7fff) << 13;
      const bool is_finite = (half & 0x7c00) != 0x7c00;
      const float magnitude = is_finite ? std::bit_cast<float>(bits) * 0x1p112F
                                        : std::bit_cast<float>(bits | 0x7f800000);
      return (half & 0x8000) != 0 ? -magnitude : magnitude;
    });
  }

  void Finish() override { halves_->Finish(); }

 private:
  std::unique_ptr<ByteSource> halves_;
  bool big_endian_;
};

std::string ReadText(ByteReader& reader, size_t bytes) {
  std::string text(bytes, '\0');
  reader.Read(std::as_writable_bytes(std::span(text)));
  return text;
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  constexpr int32_t kMostLegendBytes = 64 << 20;
  auto reader = std::make_unique<ByteReader>(OnlyFile(files), 0, GzipOrNone(OnlyFile(files)));
  const auto [h, big_endian] = Parse(ReadText(*reader, sizeof(MrcHeader))).value();
  if (h.extension_bytes < 0) throw Refusal("the MRC header is damaged");

  Header header;
  Shape& shape = header.info.shape;
  shape.size = {h.size[0], h.size[1], h.size[2], 1};
  if (h.space_group >= kStackOfVolumes && h.samples[2] > 0 && h.size[2] % h.samples[2] == 0) {
    shape.size = {h.size[0], h.size[1], h.samples[2], h.size[2] / h.samples[2]};
  }
  header.info.type = TypeOf(h);
  header.info.geometry = GeometryOf(h);
  header.info.geometry.declared_axes = h.space_group == 0 ? 2 : 3;
  header.stored_channels = h.mode == kRgb ? 3 : 1;
  if (h.extension_bytes <= kMostLegendBytes) {
    header.legend = DecodeLegend(ReadText(*reader, h.extension_bytes));
  } else {
    reader->Skip(h.extension_bytes);
  }
  if (h.mode == kHalves) {
    return OpenStored(header, std::make_unique<WidenedHalves>(std::move(reader), big_endian),
                      options);
  }
  header.big_endian = big_endian;
  return OpenStored(header, std::move(reader), options);
}

bool IsMrc(std::string_view start) { return Parse(start).has_value(); }

}  // namespace
}  // namespace mrc

const Reader kMrcReader = {.recognises = mrc::IsMrc, .open = mrc::Open, .takes_gzip = true};

}  // namespace tomoseg
