#include "engine/io/nrrd.h"

#include <NrrdIO.h>
#include <fmt/format.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <memory>
#include <vector>

#include "base/error.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/slicer.h"
#include "engine/io/units.h"

namespace tomoseg {
namespace {

constexpr TypeCodes kTypeCodes = {nrrdTypeUChar, nrrdTypeChar,  nrrdTypeUShort, nrrdTypeShort,
                                  nrrdTypeUInt,  nrrdTypeInt,   nrrdTypeULLong, nrrdTypeLLong,
                                  nrrdTypeFloat, nrrdTypeDouble};

constexpr std::string_view kLegendField = "tomoseg_legend";

/// NRRD's escapes in the value of a key.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '\\' || c == '\n') escaped += '\\';
    // Readers end a line at some control characters, which have no escape.
    escaped += c == '\n' ? 'n' : static_cast<uint8_t>(c) < ' ' && c != '\t' ? ' ' : c;
  }
  return escaped;
}

std::string Unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool is_escape = text.substr(at, 2) == "\\n" || text.substr(at, 2) == "\\\\";
    plain += is_escape && text[++at] == 'n' ? '\n' : text[at];
  }
  return plain;
}

/// The text that is for NrrdIO. It lacks the line that names a data file, which NrrdIO would open.
std::string HeaderText(const std::filesystem::path& path, NrrdHeader& header) {
  // NrrdIO copies fields that it cannot parse into messages of a fixed size.
  constexpr size_t kMostFieldBytes = 700;
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::string line; std::getline(file, line);) {
    header.offset += line.size() + 1;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) break;
    const size_t pair = line.find(":=");
    const size_t colon = line.find(": ");
    const std::string name = Lowercase(line.substr(0, colon));
    if (line.starts_with('#') || name == "content") continue;
    if (pair < colon) {
      header.fields[line.substr(0, pair)] = ToUtf8(Unescaped(line.substr(pair + 2)));
    } else if (name == "data file" || name == "datafile") {
      header.detached = true;
    } else if (line.find('\r') != std::string::npos || line.size() > kMostFieldBytes) {
      // NrrdIO ends a line at a lone carriage return too.
      throw Refusal("the NRRD header is damaged");
    } else {
      text += line + '\n';
    }
  }
  if (header.detached) header.offset = 0;
  return text + '\n';
}

Vec3 SpatialPart(const double* vector, unsigned space_axes) {
  Vec3 part;
  for (unsigned axis = 0; axis < std::min(space_axes, 3U); ++axis) {
    if (std::isfinite(vector[axis])) part[axis] = vector[axis];
  }
  return part;
}

Geometry GeometryOf(const Nrrd& nrrd, std::span<const NrrdAxisInfo> axes) {
  Geometry geometry;
  geometry.declared_axes = axes.size();
  geometry.known = Geometry::Known::kNothing;
  const char* unit_name = nrrd.spaceDim > 0 ? nrrd.spaceUnits[0] : axes[0].units;
  const LengthUnit unit =
      ParseLengthUnit(unit_name != nullptr ? unit_name : "").value_or(LengthUnit());
  geometry.unit = unit.nearest;
  geometry.unit_often_ignored = true;
  Affine& affine = geometry.to_patient;
  for (size_t axis = 0; axis < std::min<size_t>(axes.size(), 3); ++axis) {
    if (std::isfinite(axes[axis].spaceDirection[0])) {
      affine.steps[axis] = SpatialPart(axes[axis].spaceDirection, nrrd.spaceDim);
      geometry.known = Geometry::Known::kPlacement;
    } else if (std::isfinite(axes[axis].spacing)) {
      affine.steps[axis][axis] = axes[axis].spacing;
      geometry.known = std::max(geometry.known, Geometry::Known::kSpacing);
    }
  }
  if (axes.size() == 2 && nrrd.spaceDim > 2) {
    const Vec3 normal = Cross(affine.steps[0], affine.steps[1]);
    affine.steps[2] = normal * (1 / Norm(normal));
  }
  if (axes.size() == kMaxAxes) {
    const double step = nrrd.spaceDim == 4 ? axes[3].spaceDirection[3] : axes[3].spacing;
    if (std::isfinite(step)) geometry.time_step_s = step;
  }
  affine.origin = SpatialPart(nrrd.spaceOrigin, nrrd.spaceDim);
  if (nrrd.space == nrrdSpaceRightAnteriorSuperior ||
      nrrd.space == nrrdSpaceRightAnteriorSuperiorTime) {
    affine = FlipLpsRas(affine);
  } else if (nrrd.space == nrrdSpaceLeftAnteriorSuperior ||
             nrrd.space == nrrdSpaceLeftAnteriorSuperiorTime) {
    affine = Affine::Scaling({1, -1, 1}) * affine;
  }
  affine = Scaled(affine, unit.millimetres);
  return geometry;
}

/// The axes of space and time. Describes the axis of channels, if there is one, in `header`.
std::vector<NrrdAxisInfo> GridAxes(const Nrrd& nrrd, Header& header) {
  std::vector<NrrdAxisInfo> axes;
  for (const NrrdAxisInfo& axis : std::span(nrrd.axis, nrrd.dim)) {
    const bool off_grid = (axis.kind != nrrdKindUnknown && nrrdKindIsDomain(axis.kind) == 0) ||
                          (nrrd.spaceDim > 0 && !std::isfinite(axis.spaceDirection[0]));
    // A list that follows the axes of space is a series in time.
    const bool is_time =
        axes.size() == kTimeAxis && nrrdKindSize(axis.kind) == 0 && axis.kind != nrrdKindVector;
    if (axes.size() < kMaxAxes && (!off_grid || is_time)) {
      axes.push_back(axis);
    } else if (axis.size > 1) {
      if (header.stored_channels > 1) RefuseAxes();
      header.stored_channels = axis.size;
      header.has_alpha = axis.kind == nrrdKindRGBAColor;
      header.axes_within_channel = axes.size();
    }
  }
  if (axes.empty()) throw Refusal("the NRRD header gives no axis a place in space");
  return axes;
}

NrrdHeader ReadHeader(const std::filesystem::path& path) {
  NrrdHeader header;
  std::string text = HeaderText(path, header);
  const std::unique_ptr<Nrrd, decltype(&nrrdNuke)> nrrd(nrrdNew(), nrrdNuke);
  const std::unique_ptr<NrrdIoState, decltype(&nrrdIoStateNix)> io(nrrdIoStateNew(),
                                                                   nrrdIoStateNix);
  io->skipData = 1;
  const std::unique_ptr<FILE, int (*)(FILE*)> stream(fmemopen(text.data(), text.size(), "r"),
                                                     std::fclose);
  if (nrrdRead(nrrd.get(), stream.get(), io.get()) != 0) {
    std::free(biffGetDone(NRRD));  // It quotes the header, which may name a patient.
    throw Refusal("the NRRD header is damaged or incomplete");
  }
  if ((io->encoding != nrrdEncodingRaw && io->encoding != nrrdEncodingGzip) || io->lineSkip > 0) {
    throw Refusal("only NRRD with raw or gzip encoding and no line skip can be read");
  }

  const std::vector<NrrdAxisInfo> axes = GridAxes(*nrrd, header);
  std::ranges::transform(axes, header.info.shape.size.begin(), &NrrdAxisInfo::size);
  header.info.type = TypeWithCode(kTypeCodes, nrrd->type);
  header.info.geometry = GeometryOf(*nrrd, axes);
  header.compressed = io->encoding == nrrdEncodingGzip;
  header.big_endian = io->endian == airEndianBig;
  if (io->byteSkip < 0) {
    header.offset = Header::kAtEnd;
  } else {
    header.skip = io->byteSkip;
  }
  header.legend = DecodeLegend(ValueOf(header.fields, kLegendField));
  return header;
}

bool IsNrrd(std::string_view start) { return start.starts_with("NRRD"); }

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  const NrrdHeader header = ReadHeader(files.front().path);
  if (IsSlicerSegmentation(header)) return OpenSlicerSegmentation(header, files, options);
  if (!options.segments.empty()) {
    throw Refusal("it is not a SEG or a Slicer segmentation, so --segments does not apply");
  }
  return OpenStored(header, OpenVoxels(header, files), options);
}

std::unique_ptr<FormatWriter> CreateNrrd(const std::filesystem::path& path,
                                         const Content& content) {
  Fields fields;
  if (content.labels && !content.labels->empty()) {
    fields.emplace(kLegendField, EncodeLegend(*content.labels));
  }
  return std::make_unique<StoredWriter>(path, NrrdHeaderOf(content.info, fields),
                                        Compression::kGzip);
}

}  // namespace

const Reader kNrrdReader = {IsNrrd, Open};
const Writer kNrrdWriter = {FitAll, CreateNrrd};

std::string NrrdHeaderOf(const VolumeInfo& info, const Fields& fields) {
  const Geometry& geometry = info.geometry;
  // Readers that ignore the unit then put the result where they put the source.
  const bool keep_unit = geometry.unit_often_ignored || geometry.unit == Geometry::Unit::kUnstated;
  const Geometry::Unit unit = keep_unit ? geometry.unit : Geometry::Unit::kMillimetre;
  const PlacementMatrix placement(info, MillimetresPer(unit));
  const auto joined = [&](const auto& values, const char* separator) {
    return fmt::to_string(fmt::join(std::span(values).first(placement.axes), separator));
  };

  std::array<std::string, kMaxAxes> directions;
  std::array<double, kMaxAxes> spacings{};
  std::array<std::string, kMaxAxes> units;
  std::array<std::string, kMaxAxes> kinds;
  for (int axis = 0; axis < placement.axes; ++axis) {
    directions[axis] = "(" + joined(placement.steps[axis], ",") + ")";
    spacings[axis] = placement.steps[axis][axis];
    units[axis] = fmt::format("\"{}\"", axis < kTimeAxis ? SymbolOf(unit) : "");
    kinds[axis] = "domain";
  }

  const std::string_view type = info.type == VoxelType::kFloat32   ? "float"
                                : info.type == VoxelType::kFloat64 ? "double"
                                                                   : NameOf(info.type);
  std::string text = fmt::format("NRRD0004\ntype: {}\ndimension: {}\nsizes: {}\nkinds: {}\n", type,
                                 placement.axes, joined(info.shape.size, " "), joined(kinds, " "));
  const bool has_unit = unit != Geometry::Unit::kUnstated;
  if (IsPlaced(geometry)) {
    text += placement.axes == 3 ? "space: left-posterior-superior\n"
                                : fmt::format("space dimension: {}\n", placement.axes);
    text += fmt::format("space directions: {}\nspace origin: ({})\n", joined(directions, " "),
                        joined(placement.origin, ","));
    if (has_unit) text += fmt::format("space units: {}\n", joined(units, " "));
  } else if (geometry.known == Geometry::Known::kSpacing) {
    text += fmt::format("spacings: {}\n", joined(spacings, " "));
    if (has_unit) text += fmt::format("units: {}\n", joined(units, " "));
  }
  text += "endian: little\nencoding: gzip\n";
  for (const auto& [key, value] : fields) text += fmt::format("{}:={}\n", key, Escaped(value));
  return text + '\n';
}

}  // namespace tomoseg
