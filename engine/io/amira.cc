// AmiraMesh and Avizo files that hold a uniform lattice.

#include <fmt/format.h>

#include "base/error.h"
#include "engine/core/own_frame.h"
#include "engine/io/amira_codecs.h"
#include "engine/io/amira_materials.h"
#include "engine/io/grid.h"
#include "engine/io/label_body.h"
#include "engine/io/stored_volume.h"
#include "engine/io/text.h"
#include "engine/io/units.h"

namespace tomoseg {
namespace {

using amira::Parameter;
using amira::Preamble;

/// In the order of VoxelType.
constexpr std::array<std::string_view, kVoxelTypeCount> kTypeNames = {
    "byte", "sbyte", "ushort", "short", "uint", "int", "uint64", "int64", "float", "double"};

/// Amira's coordinates are whatever its user loaded. This parameter says that they are LPS.
constexpr std::string_view kSpaceKey = "TomosegSpace";

VoxelType TypeNamed(const std::string& name) {
  const auto* found = std::ranges::find(kTypeNames, name == "ubyte" ? "byte" : name);
  if (found == kTypeNames.end()) throw Refusal("the voxels are not plain numbers of a known type");
  return static_cast<VoxelType>(found - kTypeNames.begin());
}

/// The bounding box joins the centres of the outermost voxels, or spans a lone slice.
Geometry GeometryOf(const Parameter& parameters, const Shape& shape) {
  Geometry geometry{.known = Geometry::Known::kNothing, .unit = Geometry::Unit::kUnstated};
  const Parameter& stated = parameters["BoundingBox"];
  if (stated.name.empty()) return geometry;
  const std::vector<double> box = ParseNumbers(stated.value);
  if (box.size() != 6) throw Refusal("the Amira header's bounding box is not six numbers");

  Affine affine;
  for (size_t axis = 0; axis < 3; ++axis) {
    const double extent = box[2 * axis + 1] - box[2 * axis];
    affine.origin[axis] = box[2 * axis];
    if (shape[axis] > 1 || extent != 0) {
      affine.steps[axis][axis] = extent / std::max<int64_t>(shape[axis] - 1, 1);
    }
  }
  if (box[5] != box[4]) geometry.declared_axes = 3;
  if (const auto m = ParseNumbers(parameters["TransformationMatrix"].value); m.size() == 16) {
    affine = Affine{{Vec3{m[0], m[1], m[2]}, Vec3{m[4], m[5], m[6]}, Vec3{m[8], m[9], m[10]}},
                    {m[12], m[13], m[14]}} *
             affine;
  }
  const LengthUnit unit =
      ParseLengthUnit(parameters["Units"]["Coordinates"].value).value_or(LengthUnit());
  geometry.unit = unit.nearest;
  geometry.to_patient = Scaled(affine, unit.millimetres);
  if (parameters[kSpaceKey].value == "LPS") {
    geometry.known = Geometry::Known::kPlacement;
  } else if (unit.nearest != Geometry::Unit::kUnstated || affine != Affine()) {
    SetOwnFrame(geometry);
  }
  return geometry;
}

Header HeaderOf(const Preamble& preamble) {
  const std::vector<int64_t>& lattice = preamble.lattice;
  if (lattice.size() < 2 || lattice.size() > 3) {
    throw Refusal("the Amira file holds no lattice of voxels: it may be a surface or landmarks");
  }
  const std::string& coordinates = preamble.parameters["CoordType"].value;
  if (preamble.first.location != "Lattice" || (!coordinates.empty() && coordinates != "uniform")) {
    throw Refusal("the Amira lattice is not uniform: resample it to uniform coordinates");
  }
  Header header;
  std::ranges::copy(lattice, header.info.shape.size.begin());
  header.info.type = TypeNamed(preamble.first.type);
  header.info.geometry = GeometryOf(preamble.parameters, header.info.shape);
  header.stored_channels = preamble.first.components;
  header.has_alpha = header.stored_channels == 4 && header.info.type == VoxelType::kUint8;
  header.offset = preamble.data_offset;
  header.compressed = preamble.first.codec == "HxZip";
  header.big_endian = preamble.encoding == Preamble::Encoding::kBigEndian;
  if (preamble.stream_count > 1) {
    header.notes.push_back(fmt::format("the Amira file holds {} arrays, and the first was read",
                                       preamble.stream_count));
  }
  return header;
}

std::unique_ptr<ByteSource> OpenData(const Preamble& preamble, const Header& header,
                                     std::span<const InputFile> files) {
  const amira::Stream& stream = preamble.first;
  if (stream.codec == "HxByteRLE") {
    return amira::DecodeRuns(OnlyFile(files), header.offset, stream.encoded_bytes);
  }
  if (header.compressed) return OpenVoxels(header, files);
  if (!stream.codec.empty())
    throw Refusal("the Amira file's compression is not HxByteRLE or HxZip");
  return preamble.encoding == Preamble::Encoding::kAscii
             ? amira::DecodeText(OnlyFile(files), header.offset, header.info.type)
             : OpenVoxels(header, files);
}

/// Whether `legend` has an entry for the value of every voxel but the background's.
bool Explains(const Legend& legend, VolumeSource& labels) {
  bool explains = true;
  ForEachSlab(labels, [&](int64_t, const VolumeView& slab) {
    slab.Visit([&](const auto* voxels) {
      for (int64_t i = 0; i < slab.shape.Count(); ++i) {
        if (voxels[i] == 0 || (i > 0 && voxels[i] == voxels[i - 1])) continue;
        const double value = voxels[i];
        explains &= value > 0 && value < kLabelCount && legend.contains(value);
      }
    });
  });
  return explains;
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  const Preamble preamble = amira::ParsePreamble(MappedFile(OnlyFile(files)).text());
  Header header = HeaderOf(preamble);
  const auto open = [&] { return OpenStored(header, OpenData(preamble, header, files), options); };

  // A grey image may have inherited materials from the labels that masked it.
  const VoxelType type = header.info.type;
  if (preamble.first.name != "Labels" && type != LabelTypeFor(type)) return open();

  const Parameter& materials = preamble.parameters["Materials"];
  header.legend = amira::LegendOf(materials, amira::Numbering::kByPosition);
  // Ids that start at 1, as Amira's often do, leave nothing for the background: they are not
  // values.
  const Legend by_id = amira::LegendOf(materials, amira::Numbering::kById);
  const bool starts_at_exterior = header.legend.contains(0) && header.legend[0].name == "Exterior";
  constexpr int64_t kMostPlaneVoxels = int64_t{1} << 28;
  if (by_id != header.legend && (by_id.contains(0) || !starts_at_exterior) &&
      header.stored_channels == 1 && open()->info().shape.Stride(2) <= kMostPlaneVoxels &&
      !Explains(header.legend, *open()) && Explains(by_id, *open())) {
    header.legend = by_id;
  }
  return open();
}

/// The lattice is upright in its box, and a transformation turns or mirrors it if need be.
std::string PlacementOf(const VolumeInfo& info) {
  const Geometry& geometry = info.geometry;
  const bool known = geometry.known != Geometry::Known::kNothing;
  const Affine affine =
      known ? Scaled(geometry.to_patient, 1 / MillimetresPer(geometry.unit)) : Affine();
  Affine turn;
  if (!IsUpright(affine)) {
    for (int axis = 0; axis < 3; ++axis) {
      turn.steps[axis] = affine.steps[axis] * (1 / Norm(affine.steps[axis]));
    }
  }
  const Vec3 corner = turn.Inverse()(affine.origin);

  std::string text;
  if (known && geometry.unit != Geometry::Unit::kUnstated) {
    text += fmt::format(
        "    Units {{\n        Coordinates \"{}\"\n    }}\n",
        geometry.unit == Geometry::Unit::kMicrometre ? "microns" : SymbolOf(geometry.unit));
  }
  if (geometry.known == Geometry::Known::kPlacement) {
    text += fmt::format("    {} \"LPS\",\n", kSpaceKey);
  }
  if (turn != Affine()) {
    text += "    TransformationMatrix";
    for (const Vec3& step : turn.steps) {
      text += fmt::format(" {:.15g} {:.15g} {:.15g} 0", step.x + 0.0, step.y + 0.0, step.z + 0.0);
    }
    text += " 0 0 0 1,\n";
  }
  text += "    BoundingBox";
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t steps = std::max<int64_t>(info.shape[axis] - 1, axis < DeclaredAxes(info));
    text += fmt::format(" {:.15g} {:.15g}", corner[axis] + 0.0,
                        corner[axis] + steps * Norm(affine.steps[axis]));
  }
  return text + ",\n";
}

/// `codec` is as in "(HxZip,2722)", or empty.
std::string PreambleOf(const VolumeInfo& info, std::string_view materials, std::string_view codec) {
  const auto size = std::span(info.shape.size).first(3);
  const std::string_view type = kTypeNames[static_cast<int>(info.type)];
  return fmt::format(
      "# AmiraMesh BINARY-LITTLE-ENDIAN 2.1\n\n\ndefine Lattice {}\n\nParameters {{\n{}"
      "    Content \"{} {}, uniform coordinates\",\n{}    CoordType \"uniform\"\n}}\n\n"
      "Lattice {{ {} {} }} @1{}\n\n# Data section follows\n@1\n",
      fmt::join(size, " "), materials, fmt::join(size, "x"), type, PlacementOf(info), type,
      materials.empty() ? "Data" : "Labels", codec);
}

class LabelFieldWriter final : public LabelBodyWriter {
 public:
  LabelFieldWriter(const std::filesystem::path& path, const Content& content)
      : LabelBodyWriter(path, content,
                        TakesRuns(content.info) ? Compression::kNone : Compression::kZlib),
        takes_runs_(TakesRuns(content.info)) {}

 private:
  static bool TakesRuns(const VolumeInfo& info) { return info.type == VoxelType::kUint8; }

  std::span<const std::byte> Encode(std::span<const std::byte> planes) override {
    return takes_runs_ ? amira::EncodeRuns(planes, runs_) : planes;
  }

  std::string HeaderOf(const VolumeInfo& info, const Legend& legend,
                       int64_t body_bytes) const override {
    return PreambleOf(info, amira::MaterialsOf(legend),
                      fmt::format("({},{})", takes_runs_ ? "HxByteRLE" : "HxZip", body_bytes));
  }

  bool takes_runs_;
  std::vector<std::byte> runs_;
};

/// Readers expect a line end after the data. ahds drops up to two, even if one is a voxel.
class AmiraWriter final : public FormatWriter {
 public:
  AmiraWriter(const std::filesystem::path& path, const Content& content) : path_(path) {
    if (content.labels) {
      data_ = Create<LabelFieldWriter>(path, content);
    } else {
      data_ = std::make_unique<StoredWriter>(path, PreambleOf(content.info, "", ""),
                                             Compression::kNone);
    }
  }

  void Write(std::span<const std::byte> planes) override { data_->Write(planes); }

  void Finish() override {
    data_->Finish();
    File(path_, O_WRONLY).Append(AsBytes("\n\n"));
  }

 private:
  std::filesystem::path path_;
  std::unique_ptr<FormatWriter> data_;
};

Fit FitAmira(const Content& content) {
  if (content.info.shape[kTimeAxis] > 1) {
    throw Refusal("an Amira file has no time axis: write NIfTI, NRRD, TIFF or HDF5");
  }
  // Of the types that can be read, not every version of Amira knows these.
  switch (const VoxelType type = content.info.type; content.labels ? VoxelType::kUint8 : type) {
    case VoxelType::kInt8:
      return {VoxelType::kInt16};
    case VoxelType::kUint32:
    case VoxelType::kUint64:
    case VoxelType::kInt64:
      return {VoxelType::kFloat64};
    default:
      return {content.labels ? LabelTypeFor(type) : type};
  }
}

bool IsAmira(std::string_view start) {
  if (!start.starts_with('#')) return false;
  const std::string_view rest = Trimmed(start.substr(1));
  return rest.starts_with("AmiraMesh") || rest.starts_with("Avizo");
}

}  // namespace

const Reader kAmiraReader = {IsAmira, Open};
const Writer kAmiraWriter = {FitAmira, Create<AmiraWriter>};

}  // namespace tomoseg
