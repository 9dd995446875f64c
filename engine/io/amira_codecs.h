#pragma once

// The encodings of Amira's data that are neither raw nor zlib.

#include "engine/core/voxel_type.h"
#include "engine/io/byte_stream.h"

namespace tomoseg::amira {

/// HxByteRLE. A count below 128 repeats the next byte; one above it is 128 plus the number of
/// bytes that follow as they are.
std::unique_ptr<ByteSource> DecodeRuns(const std::filesystem::path& path, size_t offset,
                                       size_t encoded_bytes);
/// Returns the part of `buffer` that it filled.
std::span<const std::byte> EncodeRuns(std::span<const std::byte> bytes,
                                      std::vector<std::byte>& buffer);

/// Numbers in text, as values of `type` in the machine's byte order.
std::unique_ptr<ByteSource> DecodeText(const std::filesystem::path& path, size_t offset,
                                       VoxelType type);

}  // namespace tomoseg::amira
