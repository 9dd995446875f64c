#include <metaImage.h>
#include <strings.h>

#include <cmath>
#include <fstream>
#include <numeric>
#include <vector>

#include "engine/io/headers.h"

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

}  // namespace

Header ReadMetaImageHeader(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  MetaImage image;
  if (!image.ReadStream(0, &file, /*_readElements=*/false)) {
    throw Refusal("the MetaImage header is damaged or incomplete");
  }
  if (image.NDims() > kMaxAxes) RefuseChannels(image.DimSize(kMaxAxes));
  if (image.ElementNumberOfChannels() != 1) RefuseChannels(image.ElementNumberOfChannels());
  if (!image.BinaryData()) throw Refusal("only MetaImage with binary data can be read");

  Header header;
  std::copy_n(image.DimSize(), image.NDims(), header.info.shape.size.begin());
  header.info.type = TypeWithCode(kTypeCodes, PlainTypeCode(image.ElementType()));
  header.info.geometry = GeometryOf(image);
  header.detached = strcasecmp(image.ElementDataFileName(), "LOCAL") != 0;
  header.compressed = image.CompressedData();
  header.big_endian = image.BinaryDataByteOrderMSB();
  if (image.HeaderSize() != 0) {
    header.offset = std::max<int64_t>(image.HeaderSize(), Header::kAtEnd);
  } else if (!header.detached) {
    file.clear();
    header.offset = file.tellg();
  }
  return header;
}

std::string MetaImageHeader(const VolumeInfo& info, int64_t compressed_bytes) {
  const PlacementMatrix placement(info, 1);
  std::vector<double> spacings;
  std::vector<double> directions;
  for (const auto& step : std::span(placement.steps).first(placement.axes)) {
    spacings.push_back(std::sqrt(std::inner_product(step.begin(), step.end(), step.begin(), 0.0)));
    for (int row = 0; row < placement.axes; ++row)
      directions.push_back(step[row] / spacings.back());
  }
  return fmt::format(
      "ObjectType = Image\nNDims = {}\nBinaryData = True\nBinaryDataByteOrderMSB = False\n"
      "CompressedData = True\nCompressedDataSize = {:<20}\nTransformMatrix = {}\nOffset = {}\n"
      "ElementSpacing = {}\nDimSize = {}\nElementType = {}\nElementDataFile = LOCAL\n",
      placement.axes, compressed_bytes, fmt::join(directions, " "),
      fmt::join(std::span(placement.origin).first(placement.axes), " "), fmt::join(spacings, " "),
      fmt::join(std::span(info.shape.size).first(placement.axes), " "),
      MET_ValueTypeName[kTypeCodes[static_cast<int>(info.type)]]);
}

}  // namespace tomoseg
