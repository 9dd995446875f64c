#pragma once

#include <vector>

#include "engine/io/byte_stream.h"
#include "engine/io/formats.h"

namespace tomoseg {

/// For formats whose header must list every label that occurs. The encoded voxels wait in a
/// nameless file until the last has been seen.
class LabelBodyWriter : public FormatWriter {
 public:
  /// The voxels are uint8 or uint16.
  LabelBodyWriter(const std::filesystem::path& path, Content content, Compression compression);

  void Write(std::span<const std::byte> planes) final;
  void Finish() final;

 protected:
  /// Applied before the compression. The result lasts until the next call.
  virtual std::span<const std::byte> Encode(std::span<const std::byte> planes) { return planes; }
  /// `legend` lists every label but 0 that occurs, and all that the content named.
  virtual std::string HeaderOf(const VolumeInfo& info, const Legend& legend,
                               int64_t body_bytes) const = 0;

 private:
  Content content_;
  File file_;
  File body_;
  ByteWriter stream_;
  std::vector<uint8_t> occurs_ = std::vector<uint8_t>(kLabelCount);
};

/// The type in which a LabelBodyWriter is to store labels of `type`.
inline VoxelType LabelTypeFor(VoxelType type) {
  return BytesPer(type) == 1 ? VoxelType::kUint8 : VoxelType::kUint16;
}

}  // namespace tomoseg
