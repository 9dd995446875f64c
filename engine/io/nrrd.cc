#include <NrrdIO.h>

#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <memory>
#include <regex>
#include <vector>

#include "engine/io/headers.h"

namespace tomoseg {
namespace {

constexpr TypeCodes kTypeCodes = {nrrdTypeUChar, nrrdTypeChar,  nrrdTypeUShort, nrrdTypeShort,
                                  nrrdTypeUInt,  nrrdTypeInt,   nrrdTypeULLong, nrrdTypeLLong,
                                  nrrdTypeFloat, nrrdTypeDouble};

Geometry::Unit UnitNamed(const char* name) {
  using enum Geometry::Unit;
  static const std::map<std::string, Geometry::Unit> kUnits = {{"m", kMetre},
                                                               {"mm", kMillimetre},
                                                               {"um", kMicrometre},
                                                               {"µm", kMicrometre},
                                                               {"micron", kMicrometre},
                                                               {"microns", kMicrometre},
                                                               {"micrometer", kMicrometre},
                                                               {"nm", kNanometre}};
  const auto found = kUnits.find(name != nullptr ? name : "");
  return found != kUnits.end() ? found->second : kUnstated;
}

/// The header's text, less the line that names a data file: NrrdIO would open that.
std::string HeaderText(const std::filesystem::path& path, Header& header) {
  static const std::regex kDataFile("data ?file: ", std::regex::icase);
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::string line; std::getline(file, line);) {
    header.offset += line.size() + 1;
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty()) break;
    // NrrdIO ends a line at a lone carriage return too.
    if (line.find('\r') != std::string::npos) throw Refusal("the NRRD header is damaged");
    if (std::regex_search(line, kDataFile, std::regex_constants::match_continuous)) {
      header.detached = true;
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
  geometry.unit = UnitNamed(nrrd.spaceDim > 0 ? nrrd.spaceUnits[0] : axes[0].units);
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
  affine = Scaled(affine, MillimetresPer(geometry.unit));
  return geometry;
}

/// The axes of space and time. A leading axis of channels is allowed only if it has one entry.
std::span<const NrrdAxisInfo> GridAxes(const Nrrd& nrrd) {
  std::span<const NrrdAxisInfo> axes(nrrd.axis, nrrd.dim);
  const auto is_channels = [&](const NrrdAxisInfo& axis) {
    return (axis.kind != nrrdKindUnknown && nrrdKindIsDomain(axis.kind) == 0) ||
           (nrrd.spaceDim > 0 && !std::isfinite(axis.spaceDirection[0]));
  };
  if (axes.size() > 1 && axes[0].size == 1 && is_channels(axes[0])) axes = axes.subspan(1);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    if (axis >= kMaxAxes || (axis != kTimeAxis && is_channels(axes[axis]))) {
      RefuseChannels(axes[axis].size);
    }
  }
  return axes;
}

}  // namespace

Header ReadNrrdHeader(const std::filesystem::path& path) {
  Header header;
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

  const std::span<const NrrdAxisInfo> axes = GridAxes(*nrrd);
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
  return header;
}

std::string NrrdHeader(const VolumeInfo& info) {
  constexpr std::array kUnitNames = {"", "m", "mm", "um", "nm"};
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
    units[axis] = fmt::format("\"{}\"", axis < kTimeAxis ? kUnitNames[static_cast<int>(unit)] : "");
    kinds[axis] = "domain";
  }

  const std::string_view type = info.type == VoxelType::kFloat32   ? "float"
                                : info.type == VoxelType::kFloat64 ? "double"
                                                                   : NameOf(info.type);
  std::string text = fmt::format("NRRD0004\ntype: {}\ndimension: {}\nsizes: {}\nkinds: {}\n", type,
                                 placement.axes, joined(info.shape.size, " "), joined(kinds, " "));
  const bool has_unit = unit != Geometry::Unit::kUnstated;
  if (geometry.known == Geometry::Known::kPlacement) {
    text += placement.axes == 3 ? "space: left-posterior-superior\n"
                                : fmt::format("space dimension: {}\n", placement.axes);
    text += fmt::format("space directions: {}\nspace origin: ({})\n", joined(directions, " "),
                        joined(placement.origin, ","));
    if (has_unit) text += fmt::format("space units: {}\n", joined(units, " "));
  } else if (geometry.known == Geometry::Known::kSpacing) {
    text += fmt::format("spacings: {}\n", joined(spacings, " "));
    if (has_unit) text += fmt::format("units: {}\n", joined(units, " "));
  }
  return text + "endian: little\nencoding: gzip\n\n";
}

}  // namespace tomoseg
