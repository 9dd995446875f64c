#pragma once

// Binary morphology on the masks of a batch. All that lies outside a box is background.

#include <span>
#include <vector>

#include "engine/vertebra/carving/batch.h"

namespace tomoseg::carving {

/// The row of a ball at (dy, dz) from its centre, which spans x from -reach to reach.
struct BallRow {
  int dy, dz, reach;
};

/// The rows of the paper's R(diameter), longest first.
std::vector<BallRow> Ball(double diameter_mm);

enum class Morph { kDilate, kErode };

/// One row of a dilation or an erosion. The ball's rows join in order of falling reach, and the
/// result widens by a voxel at each fall, so each has been widened by its own reach at the end.
template <Morph Kind>
TOMOSEG_HOST_DEVICE BitRow MorphRow(const BitRow* mask, const RowSite& at, const BallRow* ball,
                                    int ball_rows) {
  constexpr bool kDilates = Kind == Morph::kDilate;
  BitRow result = mask[at.Row()];
  for (int i = 0, reach = ball[0].reach; reach >= 0; --reach) {
    for (; i < ball_rows && ball[i].reach == reach; ++i) {
      const int y = at.y + ball[i].dy;
      const int z = at.z + ball[i].dz;
      const BitRow row = at.grid.HasRow(y, z) ? mask[at.grid.Row(y, z)] : BitRow{};
      result = kDilates ? result | row : result & row;
    }
    if (!kDilates && !result.Any()) break;
    if (reach > 0) result = kDilates ? result.Grown() : result.Shrunk();
  }
  return result & BitRow::First(at.grid.nx);
}

template <Morph Kind, Executor E>
Mask<E> MorphByBall(const Batch<E>& batch, const Mask<E>& mask, double diameter_mm) {
  const std::vector<BallRow> host_ball = Ball(diameter_mm);
  const auto device_ball = batch.executor().Borrow(std::span(host_ball));
  const BallRow* ball = device_ball.data();
  const int ball_rows = static_cast<int>(host_ball.size());
  const BitRow* rows = mask.data();
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    return MorphRow<Kind>(rows, at, ball, ball_rows);
  });
}

template <Executor E>
Mask<E> Dilate(const Batch<E>& batch, const Mask<E>& mask, double diameter_mm) {
  return MorphByBall<Morph::kDilate>(batch, mask, diameter_mm);
}

template <Executor E>
Mask<E> Erode(const Batch<E>& batch, const Mask<E>& mask, double diameter_mm) {
  return MorphByBall<Morph::kErode>(batch, mask, diameter_mm);
}

enum class SetOperation { kUnion, kIntersection, kDifference };

template <Executor E>
Mask<E> Combine(const Batch<E>& batch, SetOperation operation, const Mask<E>& first,
                const Mask<E>& second) {
  const BitRow* first_rows = first.data();
  const BitRow* second_rows = second.data();
  return batch.MaskOf([=] TOMOSEG_HOST_DEVICE(const RowSite& at) {
    const BitRow a = first_rows[at.Row()];
    const BitRow b = second_rows[at.Row()];
    if (operation == SetOperation::kUnion) return a | b;
    return operation == SetOperation::kIntersection ? a & b : a - b;
  });
}

}  // namespace tomoseg::carving
