#pragma once

// The output "surfaces".

#include <optional>

#include "engine/io/zip_writer.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Throws a Refusal if the job wants surfaces, and labels on `grid` have none.
void CheckSurfaces(const Task& task, const VolumeInfo& grid);

/// Does nothing unless the job wants surfaces.
class SurfaceWriter {
 public:
  SurfaceWriter(Task& task, const VolumeInfo& grid);

  /// Takes the next whole time points, whose voxels are of type Label.
  void Write(const VolumeView& labels, const Progress& progress);
  void Finish();

 private:
  void WriteTimePoint(const VolumeView& labels, const Progress& progress);

  Task& task_;
  VolumeInfo grid_;
  std::optional<ZipWriter> zip_;
  Legend legend_;
  int64_t next_time_ = 0;
  int64_t faces_ = 0;
};

}  // namespace tomoseg
