#pragma once

#include <memory>
#include <string>

#include "engine/core/volume_source.h"
#include "server/worker/task.h"

namespace tomoseg {

/// A file of labels, as it lies on the job's image.
class DrawnLabels final : public VolumeSource {
 public:
  /// `stated` is the image as its own file has it, and `image` as the job takes it.
  DrawnLabels(Task& task, std::string role, std::unique_ptr<VolumeSource> file,
              const VolumeInfo& stated, const VolumeInfo& image);

  const VolumeInfo& info() const override { return info_; }
  /// The report gets the file's notes with the last voxel.
  void Read(std::span<std::byte> slab) override;

 private:
  Task& task_;
  std::string role_;
  std::unique_ptr<VolumeSource> file_;
  VolumeInfo info_;
  int64_t unread_bytes_;
};

}  // namespace tomoseg
