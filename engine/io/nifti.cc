#include <nifti1_io.h>

#include <cmath>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/stored_volume.h"

namespace tomoseg {
namespace {

constexpr TypeCodes kTypeCodes = {DT_UINT8, DT_INT8,   DT_UINT16, DT_INT16,   DT_UINT32,
                                  DT_INT32, DT_UINT64, DT_INT64,  DT_FLOAT32, DT_FLOAT64};
/// In the order of Geometry::Unit. NIfTI has no nanometres.
constexpr std::array kUnitCodes = {NIFTI_UNITS_UNKNOWN, NIFTI_UNITS_METER, NIFTI_UNITS_MM,
                                   NIFTI_UNITS_MICRON};
/// The header, and four bytes of which the first says whether extensions follow.
constexpr int kHeaderBytes = 352;
/// An extension starts with its length and its code.
using ExtensionStart = std::array<int32_t, 2>;

Affine ToPatient(const mat44& matrix, Geometry::Unit unit) {
  Affine ras;
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis) ras.steps[axis][row] = matrix.m[row][axis];
    ras.origin[row] = matrix.m[row][3];
  }
  return Scaled(FlipLpsRas(ras), MillimetresPer(unit));
}

mat44 ToMatrix(const Affine& to_patient, Geometry::Unit unit) {
  const Affine ras = Scaled(FlipLpsRas(to_patient), 1 / MillimetresPer(unit));
  mat44 matrix{};
  for (int row = 0; row < 3; ++row) {
    for (int axis = 0; axis < 3; ++axis) matrix.m[row][axis] = ras.steps[axis][row];
    matrix.m[row][3] = ras.origin[row];
  }
  return matrix;
}

/// Whether the two differ by more than the rounding of a quaternion.
bool Differ(const Affine& a, const Affine& b) {
  const Affine between = a.Inverse() * b;
  double difference = Norm(between.origin) / 10;
  for (int axis = 0; axis < 3; ++axis) {
    difference += Norm(between.steps[axis] - Affine().steps[axis]);
  }
  return difference > 2e-3;
}

/// The library turns a spacing of 0 into 1, so `has_spacing` comes from the header itself.
Geometry GeometryOf(const nifti_image& image, bool has_spacing) {
  Geometry geometry;
  geometry.declared_axes = std::min(image.ndim, kMaxAxes);
  const auto* unit = std::ranges::find(kUnitCodes, image.xyz_units);
  geometry.unit = static_cast<Geometry::Unit>((unit - kUnitCodes.begin()) % kUnitCodes.size());
  const double seconds = image.time_units == NIFTI_UNITS_MSEC   ? 1e-3
                         : image.time_units == NIFTI_UNITS_USEC ? 1e-6
                                                                : 1;
  if (image.ndim > 3) geometry.time_step_s = image.dt * seconds;

  const Affine qform = ToPatient(image.qto_xyz, geometry.unit);
  if (image.sform_code > 0) {
    geometry.to_patient = ToPatient(image.sto_xyz, geometry.unit);
    geometry.space_code = image.sform_code;
    if (image.qform_code > 0 && Differ(qform, geometry.to_patient)) geometry.to_scanner = qform;
  } else if (image.qform_code > 0) {
    geometry.to_patient = qform;
    geometry.space_code = image.qform_code;
  } else {
    const auto spacing = [](double stated) { return stated != 0 ? std::abs(stated) : 1; };
    geometry.to_patient =
        Affine::Scaling(Vec3{spacing(image.dx), spacing(image.dy), spacing(image.dz)} *
                        MillimetresPer(geometry.unit));
    // A program that knows no spacing must still fill in a number.
    const bool is_filler =
        geometry.unit == Geometry::Unit::kUnstated && geometry.to_patient == Affine();
    geometry.known =
        is_filler || !has_spacing ? Geometry::Known::kNothing : Geometry::Known::kSpacing;
  }
  return geometry;
}

void SetPlacement(const Geometry& geometry, Geometry::Unit unit, nifti_1_header& header) {
  nifti_mat44_to_quatern(ToMatrix(geometry.to_scanner.value_or(geometry.to_patient), unit),
                         &header.quatern_b, &header.quatern_c, &header.quatern_d, &header.qoffset_x,
                         &header.qoffset_y, &header.qoffset_z, &header.pixdim[1], &header.pixdim[2],
                         &header.pixdim[3], &header.pixdim[0]);
  if (!IsPlaced(geometry)) return;
  const mat44 sform = ToMatrix(geometry.to_patient, unit);
  std::ranges::copy(sform.m[0], header.srow_x);
  std::ranges::copy(sform.m[1], header.srow_y);
  std::ranges::copy(sform.m[2], header.srow_z);
  header.sform_code = geometry.space_code;
  header.qform_code = geometry.to_scanner ? NIFTI_XFORM_SCANNER_ANAT : geometry.space_code;
}

/// `reader` stands after the header proper.
Legend ReadLegend(ByteReader& reader, const Header& header) {
  constexpr int64_t kMostBytes = int64_t{64} << 20;
  std::array<std::byte, 4> extender{};
  reader.Read(extender);
  if (extender[0] == std::byte{0}) return {};
  ExtensionStart start{};
  for (int64_t left = std::min(header.skip - kHeaderBytes, kMostBytes); left >= 16;
       left -= start[0]) {
    reader.Read(std::as_writable_bytes(std::span(start)));
    if (header.big_endian) SwapBytes(std::as_writable_bytes(std::span(start)), VoxelType::kInt32);
    if (start[0] < 16 || start[0] > left) break;
    std::string text(start[0] - sizeof(start), '\0');
    reader.Read(std::as_writable_bytes(std::span(text)));
    if (start[1] != NIFTI_ECODE_COMMENT) continue;
    if (Legend legend = DecodeLegend(text); !legend.empty()) return legend;
  }
  return {};
}

std::string LegendExtension(const Legend& legend) {
  std::string bytes = std::string(sizeof(ExtensionStart), '\0') + EncodeLegend(legend);
  bytes.resize((bytes.size() / 16 + 1) * 16);
  const ExtensionStart start = {static_cast<int32_t>(bytes.size()), NIFTI_ECODE_COMMENT};
  std::memcpy(bytes.data(), start.data(), sizeof(start));
  return bytes;
}

Header ReadHeader(const std::filesystem::path& path) {
  const Compression compression = GzipOrNone(path);
  ByteReader reader(path, 0, compression);
  nifti_1_header stored{};
  reader.Read(std::as_writable_bytes(std::span(&stored, 1)));
  if (NIFTI_VERSION(stored) != 1 || !NIFTI_ONEFILE(stored)) {
    throw Refusal("the file is not single-file NIfTI-1: save it as .nii");
  }
  nifti_set_debug_level(0);
  const std::unique_ptr<nifti_image, decltype(&nifti_image_free)> image(
      nifti_convert_nhdr2nim(stored, nullptr), nifti_image_free);
  if (!image) throw Refusal("the NIfTI header is damaged");

  Header header;
  for (int axis = 0; axis < image->ndim; ++axis) {
    const int size = image->dim[axis + 1];
    if (axis < kMaxAxes) {
      header.info.shape.size[axis] = size;
    } else if (size > 1) {
      if (header.stored_channels > 1) RefuseAxes();
      header.stored_channels = size;
      header.axes_within_channel = kMaxAxes;
    }
  }
  const bool is_colour = image->datatype == DT_RGB24 || image->datatype == DT_RGBA32;
  if (is_colour) {
    if (header.stored_channels > 1) RefuseAxes();
    header.has_alpha = image->datatype == DT_RGBA32;
    header.stored_channels = image->nbyper;
  }
  header.info.type = is_colour ? VoxelType::kUint8 : TypeWithCode(kTypeCodes, image->datatype);
  header.info.geometry = GeometryOf(*image, stored.pixdim[1] != 0);
  // Channels are the fifth axis even of a plain picture.
  if (header.axes_within_channel > 0) header.info.geometry.declared_axes = header.info.shape.Rank();
  header.skip = std::max(image->iname_offset, kHeaderBytes);
  header.compressed = compression != Compression::kNone;
  header.big_endian = image->byteorder != nifti_short_order();
  if (image->scl_slope != 0 && !is_colour) {
    header.slope = image->scl_slope;
    header.intercept = image->scl_inter;
  }
  header.legend = ReadLegend(reader, header);
  return header;
}

std::string HeaderOf(const Content& content) {
  const VolumeInfo& info = content.info;
  const bool has_legend = content.labels && !content.labels->empty();
  const std::string extension = has_legend ? LegendExtension(*content.labels) : "";
  nifti_1_header header{};
  header.sizeof_hdr = sizeof(header);
  std::ranges::copy("n+1", header.magic);
  std::ranges::fill(header.dim, 1);
  std::ranges::fill(header.pixdim, 1);
  header.dim[0] = DeclaredAxes(info);
  std::ranges::copy(info.shape.size, &header.dim[1]);
  header.datatype = kTypeCodes[static_cast<int>(info.type)];
  header.bitpix = 8 * BytesPer(info.type);
  header.vox_offset = kHeaderBytes + extension.size();
  header.scl_slope = 1;

  const Geometry::Unit unit = info.geometry.known == Geometry::Known::kNothing
                                  ? Geometry::Unit::kUnstated
                                  : std::min(info.geometry.unit, Geometry::Unit::kMicrometre);
  header.xyzt_units = kUnitCodes[static_cast<int>(unit)];
  if (info.geometry.time_step_s > 0) {
    header.pixdim[4] = info.geometry.time_step_s;
    header.xyzt_units |= NIFTI_UNITS_SEC;
  }
  SetPlacement(info.geometry, unit, header);

  std::string bytes(kHeaderBytes, '\0');
  std::memcpy(bytes.data(), &header, sizeof(header));
  bytes[sizeof(header)] = has_legend ? 1 : 0;
  return bytes + extension;
}

/// It starts with its header's length, 348, in either byte order.
bool IsNifti(std::string_view start) {
  using std::string_view_literals::operator""sv;
  return start.starts_with("\x5c\x01\0\0"sv) || start.starts_with("\0\0\x01\x5c"sv);
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  const Header header = ReadHeader(files.front().path);
  return OpenStored(header, OpenVoxels(header, files), options);
}

Fit FitNifti(const Content& content) {
  if (std::ranges::max(content.info.shape.size) > INT16_MAX) {
    throw Refusal("NIfTI holds at most 32,767 voxels along an axis: write NRRD or MetaImage");
  }
  return FitAll(content);
}

template <Compression kCompression>
std::unique_ptr<FormatWriter> CreateNifti(const std::filesystem::path& path,
                                          const Content& content) {
  auto writer = std::make_unique<StoredWriter>(path, "", kCompression);
  writer->Write(AsBytes(HeaderOf(content)));  // It is compressed with the voxels.
  return writer;
}

}  // namespace

const Reader kNiftiReader = {.recognises = IsNifti, .open = Open, .takes_gzip = true};
const Writer kNiftiWriter = {FitNifti, CreateNifti<Compression::kNone>};
const Writer kNiftiGzWriter = {FitNifti, CreateNifti<Compression::kGzip>};

}  // namespace tomoseg
