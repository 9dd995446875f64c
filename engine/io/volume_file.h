#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "engine/core/volume_source.h"
#include "engine/io/byte_stream.h"

namespace tomoseg {

/// Opens NIfTI, NRRD or MetaImage, told apart by content. `files` is one file, or a detached header
/// followed by its data; no other file is opened, whatever the header names. Throws a Refusal for
/// what cannot be read.
std::unique_ptr<VolumeSource> OpenVolume(std::span<const InputFile> files);

enum class FileFormat { kNifti, kNiftiGz, kNrrd, kMetaImage };

/// Throws a Refusal if `format` cannot hold a volume like this.
void CheckWritable(FileFormat format, const VolumeInfo& info);

/// Writes a volume front to back, a slab at a time. The file is whole once Finish returns.
class VolumeWriter {
 public:
  VolumeWriter(const std::filesystem::path& path, FileFormat format, const VolumeInfo& info);

  void Write(std::span<const std::byte> slab) { stream_->Write(slab); }
  void Finish();

 private:
  File file_;
  FileFormat format_;
  VolumeInfo info_;
  std::optional<ByteWriter> stream_;
};

}  // namespace tomoseg
