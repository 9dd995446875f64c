#include <fmt/format.h>
#include <metaImage.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>
#include <vector>

#include "base/error.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/stored_volume.h"
#include "engine/io/text.h"

namespace tomoseg {
namespace {

constexpr TypeCodes kTypeCodes = {MET_UCHAR, MET_CHAR,       MET_USHORT,    MET_SHORT, MET_UINT,
                                  MET_INT,   MET_ULONG_LONG, MET_LONG_LONG, MET_FLOAT, MET_DOUBLE};

/// MetaImage's "long" has four bytes.
int PlainTypeCode(MET_ValueEnumType type) {
  return type == MET_LONG ? MET_INT : type == MET_ULONG ? MET_UINT : type;
}

Geometry GeometryOf(const MetaImage& image) {
  Geometry geometry;
  geometry.declared_axes = image.NDims();
  geometry.unit = Geometry::Unit::kUnstated;
  const int spatial_axes = std::min(image.NDims(), 3);
  for (int axis = 0; axis < spatial_axes; ++axis) {
    for (int row = 0; row < spatial_axes; ++row) {
      geometry.to_patient.steps[axis][row] =
          image.TransformMatrix(axis, row) * image.ElementSpacing(axis);
    }
    geometry.to_patient.origin[axis] = image.Position(axis);
  }
  if (image.NDims() == kMaxAxes) geometry.time_step_s = image.ElementSpacing(kTimeAxis);
  return geometry;
}

/// MetaIO reads lines into arrays of 500 bytes.
constexpr size_t kMostValueBytes = 450;
/// The legend is spread over fields with this name and a number. Each part stands between bars,
/// since MetaIO trims values.
constexpr std::string_view kLegendField = "TomosegLegend";

/// The fields up to the last of a header. Sets `end` to where they end.
Fields ReadFields(const std::filesystem::path& path, int64_t& end) {
  std::ifstream file(path, std::ios::binary);
  Fields fields;
  for (std::string line; !fields.contains("ElementDataFile") && std::getline(file, line);) {
    end += line.size() + 1;
    const size_t equals = line.find_first_of("=:");
    if (equals == std::string::npos) continue;
    const std::string_view text = line;
    fields[std::string(Trimmed(text.substr(0, equals)))] = Trimmed(text.substr(equals + 1));
  }
  return fields;
}

/// The fields that say something about the voxels, for MetaIO to interpret.
std::string KnownFields(const Fields& fields) {
  std::string text;
  for (const char* key :
       {"NDims", "DimSize", "BinaryData", "BinaryDataByteOrderMSB", "ElementByteOrderMSB",
        "CompressedData", "HeaderSize", "TransformMatrix", "Rotation", "Orientation", "Offset",
        "Position", "Origin", "ElementSpacing", "ElementSize", "ElementNumberOfChannels",
        "ElementType"}) {
    const std::string_view value = ValueOf(fields, key);
    if (value.size() > kMostValueBytes) return "";
    if (!value.empty()) text += fmt::format("{} = {}\n", key, value);
  }
  return text + "ElementDataFile = LOCAL\n";
}

Legend LegendOf(const Fields& fields) {
  std::string text;
  for (int number = 0;; ++number) {
    const std::string_view part = ValueOf(fields, fmt::format("{}{}", kLegendField, number));
    if (part.size() < 2) return DecodeLegend(text);
    text += part.substr(1, part.size() - 2);
  }
}

std::string LegendFields(const Legend& legend) {
  constexpr size_t kPartBytes = 200;  // Older readers take no more than 255.
  const std::string text = legend.empty() ? "" : EncodeLegend(legend);
  std::string fields;
  for (size_t at = 0; at < text.size(); at += kPartBytes) {
    fields +=
        fmt::format("{}{} = |{}|\n", kLegendField, at / kPartBytes, text.substr(at, kPartBytes));
  }
  return fields;
}

Header ReadHeader(const std::filesystem::path& path) {
  int64_t end = 0;
  const Fields fields = ReadFields(path, end);
  const int64_t axes = ParseInteger(ValueOf(fields, "NDims")).value_or(0);
  if (axes > kMaxAxes) RefuseAxes();
  // MetaIO takes only file streams.
  std::stringbuf text(KnownFields(fields));
  std::ifstream stream;
  stream.std::istream::rdbuf(&text);
  MetaImage image;
  if (axes < 1 || !fields.contains("ElementDataFile") ||
      !image.ReadStream(0, &stream, /*_readElements=*/false)) {
    throw Refusal("the MetaImage header is damaged or incomplete");
  }
  if (!image.BinaryData()) throw Refusal("only MetaImage with binary data can be read");

  Header header;
  std::copy_n(image.DimSize(), image.NDims(), header.info.shape.size.begin());
  header.info.type = TypeWithCode(kTypeCodes, PlainTypeCode(image.ElementType()));
  header.info.geometry = GeometryOf(image);
  constexpr std::array kGeometryKeys = {"ElementSpacing", "ElementSize", "TransformMatrix",
                                        "Rotation", "Orientation"};
  if (std::ranges::none_of(kGeometryKeys, [&](const char* key) { return fields.contains(key); })) {
    header.info.geometry.known = Geometry::Known::kNothing;
  }
  header.legend = LegendOf(fields);
  header.stored_channels = image.ElementNumberOfChannels();
  header.detached = Lowercase(ValueOf(fields, "ElementDataFile")) != "local";
  header.compressed = image.CompressedData();
  header.big_endian = image.BinaryDataByteOrderMSB();
  if (image.HeaderSize() != 0) {
    header.offset = std::max<int64_t>(image.HeaderSize(), Header::kAtEnd);
  } else if (!header.detached) {
    header.offset = end;
  }
  return header;
}

/// Its length does not depend on `compressed_bytes`.
std::string HeaderOf(const Content& content, int64_t compressed_bytes) {
  const VolumeInfo& info = content.info;
  const PlacementMatrix placement(info, 1);
  std::vector<double> spacings;
  std::vector<double> directions;
  for (const auto& step : std::span(placement.steps).first(placement.axes)) {
    spacings.push_back(std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0)));
    for (int row = 0; row < placement.axes; ++row) {
      directions.push_back(step[row] / spacings.back());
    }
  }
  std::string text = fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
      "CompressedData = True\nCompressedDataSize = {:<20}\n",
      placement.axes, compressed_bytes);
  if (info.geometry.known != Geometry::Known::kNothing) {
    text += fmt::format("TransformMatrix = {}\nOffset = {}\n", fmt::join(directions, " "),
                        fmt::join(std::span(placement.origin).first(placement.axes), " "));
    text += fmt::format("ElementSpacing = {}\n", fmt::join(spacings, " "));
  }
  return text + fmt::format("{}DimSize = {}\nElementType = {}\nElementDataFile = LOCAL\n",
                            LegendFields(content.labels.value_or(Legend())),
                            fmt::join(std::span(info.shape.size).first(placement.axes), " "),
                            MET_ValueTypeName[kTypeCodes[static_cast<int>(info.type)]]);
}

class MetaImageWriter final : public StoredWriter {
 public:
  MetaImageWriter(const std::filesystem::path& path, const Content& content)
      : StoredWriter(path, HeaderOf(content, 0), Compression::kZlib),
        content_(content),
        header_bytes_(file().Size()) {}

  void Finish() override {
    StoredWriter::Finish();
    file().WriteAt(0, AsBytes(HeaderOf(content_, file().Size() - header_bytes_)));
  }

 private:
  Content content_;
  int64_t header_bytes_;
};

bool IsMetaImage(std::string_view start) {
  std::istringstream lines{std::string(start)};
  for (std::string line; std::getline(lines, line);) {
    const size_t equals = line.find('=');
    const std::string_view key = Trimmed(std::string_view(line).substr(0, equals));
    if (equals != std::string::npos && (key == "ObjectType" || key == "NDims")) return true;
  }
  return false;
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  const Header header = ReadHeader(files.front().path);
  return OpenStored(header, OpenVoxels(header, files), options);
}

}  // namespace

const Reader kMetaImageReader = {IsMetaImage, Open};
const Writer kMetaImageWriter = {FitAll, Create<MetaImageWriter>};

}  // namespace tomoseg
