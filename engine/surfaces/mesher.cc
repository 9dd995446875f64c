#include "engine/surfaces/mesher.h"

#include <teem/seek.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <unordered_map>

#include "engine/cpu/executor.h"

namespace tomoseg {
namespace {

/// A cube has voxels for its corners, so neighbouring bricks share a plane of voxels.
constexpr int64_t kCubes = 16;
constexpr int64_t kSide = kCubes + 1;
constexpr Shape kBrick = {{kSide, kSide, kSide, 1}};
using Brick = std::array<Label, kSide * kSide * kSide>;

/// What lies outside the volume is 0.
Brick BrickAt(const VolumeView& labels, const Point& first) {
  const Shape& shape = labels.shape;
  const int64_t left = std::max<int64_t>(first[0], 0);
  const int64_t width = std::min(first[0] + kSide, shape[0]) - left;
  Brick brick{};
  for (int64_t z = 0; z < kSide; ++z) {
    for (int64_t y = 0; y < kSide; ++y) {
      const Point from = {left, first[1] + y, first[2] + z, 0};
      if (!shape.Contains(from)) continue;
      std::copy_n(static_cast<const Label*>(labels.data) + shape.Index(from), width,
                  &brick[kBrick.Index({left - first[0], y, z, 0})]);
    }
  }
  return brick;
}

/// Lists each label in a brick that has several, with the faces that no other brick counts.
std::map<Label, int64_t> FacesIn(const Brick& brick) {
  std::map<Label, int64_t> faces;
  if (std::equal(brick.begin() + 1, brick.end(), brick.begin())) return faces;
  for (int64_t index = 0; index < kBrick.Count(); ++index) {
    if (index == 0 || brick[index] != brick[index - 1]) faces.try_emplace(brick[index]);
    const Point at = kBrick.At(index);
    if (std::ranges::max(at) == kCubes) continue;
    for (int axis = 0; axis < 3; ++axis) {
      const Label next = brick[index + kBrick.Stride(axis)];
      if (next == brick[index]) continue;
      ++faces[next];
      ++faces[brick[index]];
    }
  }
  faces.erase(0);
  return faces;
}

using Patch = std::unique_ptr<limnPolyData, decltype(&limnPolyDataNix)>;

/// Its vertices are in halves of a voxel from the brick's first, and so are whole numbers.
Patch March(const Brick& brick, Label label) {
  std::array<uint8_t, Brick().size()> inside;
  std::ranges::transform(brick, inside.begin(), [&](Label each) { return each == label; });
  const std::unique_ptr<Nrrd, decltype(&nrrdNix)> volume(nrrdNew(), nrrdNix);
  const std::array<size_t, 3> size = {kSide, kSide, kSide};
  nrrdWrap_nva(volume.get(), inside.data(), nrrdTypeUChar, 3, size.data());
  nrrdSpaceDimensionSet(volume.get(), 3);
  for (int axis = 0; axis < 3; ++axis) {
    volume->spaceOrigin[axis] = 0;
    volume->axis[axis].center = nrrdCenterNode;
    for (int row = 0; row < 3; ++row) volume->axis[axis].spaceDirection[row] = row == axis ? 2 : 0;
  }
  const std::unique_ptr<seekContext, decltype(&seekContextNix)> seek(seekContextNew(),
                                                                     seekContextNix);
  Patch patch(limnPolyDataNew(), limnPolyDataNix);
  if (seekDataSet(seek.get(), volume.get(), nullptr, 0) != 0 ||
      seekTypeSet(seek.get(), seekTypeIsocontour) != 0 || seekIsovalueSet(seek.get(), 0.5) != 0 ||
      seekUpdate(seek.get()) != 0 || seekExtract(seek.get(), patch.get()) != 0) {
    throw std::runtime_error("meshing failed");
  }
  return patch;
}

/// Joins patches, whose vertices on the side of a brick are those of its neighbour too.
class Welder {
 public:
  explicit Welder(const VolumeInfo& grid)
      : to_patient_(grid.geometry.to_patient),
        halves_{{2 * grid.shape[0] + 3, 2 * grid.shape[1] + 3, 2 * grid.shape[2] + 3, 1}} {}

  void Add(const limnPolyData& patch, const Point& brick) {
    std::vector<uint32_t> numbers(patch.xyzwNum);
    for (size_t vertex = 0; vertex < numbers.size(); ++vertex) {
      numbers[vertex] = NumberOf(&patch.xyzw[4 * vertex], brick);
    }
    const bool mirrored = to_patient_.Determinant() < 0;
    for (size_t at = 0; at < patch.indxNum; at += 3) {
      const uint32_t* corners = &patch.indx[at];
      mesh_.triangles.push_back({numbers[corners[0]], numbers[corners[mirrored ? 2 : 1]],
                                 numbers[corners[mirrored ? 1 : 2]]});
    }
  }

  Mesh Finish() { return std::move(mesh_); }

 private:
  uint32_t NumberOf(const float* in_brick, const Point& brick) {
    Point half{};  // From the voxel at -1.
    bool shared = false;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t within = std::lround(in_brick[axis]);
      shared |= within == 0 || within == 2 * kCubes;
      half[axis] = 2 * (brick[axis] + 1) + within;
    }
    const auto number = static_cast<uint32_t>(mesh_.vertices.size());
    if (shared) {
      const auto [known, is_new] = shared_.try_emplace(halves_.Index(half), number);
      if (!is_new) return known->second;
    }
    const Vec3 at = to_patient_(ToVec3(half) * 0.5 - Vec3{1, 1, 1});
    mesh_.vertices.push_back(
        {static_cast<float>(at.x), static_cast<float>(at.y), static_cast<float>(at.z)});
    return number;
  }

  Affine to_patient_;
  Shape halves_;
  std::unordered_map<int64_t, uint32_t> shared_;
  Mesh mesh_;
};

}  // namespace

std::map<Label, Boundary> FindBoundaries(const VolumeView& labels) {
  Shape bricks;
  for (int axis = 0; axis < 3; ++axis) bricks.size[axis] = labels.shape[axis] / kCubes + 1;
  std::map<Label, Boundary> boundaries;
  std::mutex mutex;
  ParallelRanges(bricks.Count(), [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      Point first = bricks.At(index);
      for (int axis = 0; axis < 3; ++axis) first[axis] = first[axis] * kCubes - 1;
      for (const auto& [label, faces] : FacesIn(BrickAt(labels, first))) {
        const std::scoped_lock lock(mutex);
        boundaries[label].bricks.push_back(first);
        boundaries[label].faces += faces;
      }
    }
  });
  // The order of work must not show in the file.
  for (auto& [label, boundary] : boundaries) std::ranges::sort(boundary.bricks);
  return boundaries;
}

Mesh MeshOf(const VolumeView& labels, Label label, const Boundary& boundary,
            const Progress& progress) {
  constexpr size_t kBricksAtOnce = 1024;
  Welder welder(labels);
  for (size_t done = 0; done < boundary.bricks.size(); done += kBricksAtOnce) {
    progress.Report(static_cast<double>(done) / boundary.bricks.size());
    const std::span bricks(&boundary.bricks[done],
                           std::min(kBricksAtOnce, boundary.bricks.size() - done));
    std::vector<std::shared_ptr<limnPolyData>> patches(bricks.size());
    ParallelRanges(bricks.size(), [&](int64_t begin, int64_t end) {
      for (int64_t at = begin; at < end; ++at)
        patches[at] = March(BrickAt(labels, bricks[at]), label);
    });
    for (size_t at = 0; at < bricks.size(); ++at) welder.Add(*patches[at], bricks[at]);
  }
  return welder.Finish();
}

}  // namespace tomoseg
