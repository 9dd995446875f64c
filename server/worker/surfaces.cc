#include "server/worker/surfaces.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/core/time_points.h"
#include "engine/surfaces/mesh_file.h"
#include "server/worker/legend.h"

namespace tomoseg {
namespace {

/// In all of a job's surfaces. As STL they take 10 GB.
constexpr int64_t kMostTriangles = 200'000'000;
/// Of one label while it is meshed, with room for its lists to grow.
constexpr int64_t kBytesPerTriangle = 48;

}  // namespace

void CheckSurfaces(const Task& task, const VolumeInfo& grid) {
  if (task.spec.has_surfaces() && grid.shape[2] == 1) {
    throw Refusal("it has only one slice, and surfaces need a volume");
  }
}

SurfaceWriter::SurfaceWriter(Task& task, const VolumeInfo& grid) : task_(task), grid_(grid) {
  if (!task.spec.has_surfaces()) return;
  CheckSurfaces(task, grid);
  zip_.emplace(task.AddOutput("surfaces"));
  legend_ = LegendOf(task);
  if (grid.geometry.known == Geometry::Known::kNothing) {
    task.Note("the surfaces are measured in voxels, since the spacing is unknown");
  }
}

void SurfaceWriter::Write(const VolumeView& labels, const Progress& progress) {
  const int64_t times = labels.shape[kTimeAxis];
  for (int64_t time = 0; time < times && zip_; ++time, ++next_time_) {
    try {
      WriteTimePoint(TimePoint(labels, time), ShareOf(progress, time, times));
    } catch (const Refusal& refusal) {
      // Labels that took long to compute are not lost for their surfaces.
      if (task_.spec.has_convert()) throw;
      task_.Note(fmt::format("no surfaces were made: {}", refusal.what()));
      task_.outputs.erase("surfaces");
      zip_.reset();
    }
  }
}

void SurfaceWriter::WriteTimePoint(const VolumeView& labels, const Progress& progress) {
  const std::map<Label, Boundary> boundaries = FindBoundaries(labels);
  for (const auto& [label, boundary] : boundaries) {
    faces_ += boundary.faces;
    if (2 * faces_ > kMostTriangles) {
      throw Refusal(Refusal::Kind::kTooLarge,
                    fmt::format("the surfaces would have over {} triangles", kMostTriangles));
    }
    task_.CheckHostMemory(2 * boundary.faces * kBytesPerTriangle, "image");
  }
  const std::string time = grid_.shape[kTimeAxis] > 1 ? fmt::format("t{:04}_", next_time_) : "";
  int64_t done = 0;
  for (const auto& [label, boundary] : boundaries) {
    const Mesh mesh = MeshOf(labels, label, boundary, ShareOf(progress, done++, boundaries.size()));
    const LabelStyle& style = legend_[label];
    const std::string stem = time + FileStemOf(label, style.name);
    if (task_.spec.surfaces().format() == v1::SurfaceOptions::FORMAT_PLY) {
      WritePly(zip_->Add(stem + ".ply"), mesh, labels.geometry, style.colour);
    } else {
      WriteStl(zip_->Add(stem + ".stl"), mesh, labels.geometry);
    }
  }
}

void SurfaceWriter::Finish() {
  if (!zip_) return;
  if (faces_ == 0) task_.Note("there are no surfaces, since no voxel has a label");
  zip_->Finish();
  zip_.reset();
}

}  // namespace tomoseg
