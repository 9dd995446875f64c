#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cleanup/frame.h"

namespace tomoseg::cleanup {

struct Piece {
  int64_t voxels = 0;
  Label label = 0;
  bool has_seed = false;
  /// Whether it reaches an end of an axis that is longer than one voxel.
  bool on_edge = false;
};

/// Where two pieces share faces. A pair may have many.
struct Contact {
  uint32_t piece;
  uint32_t other;
  float area_mm2;
};

/// The connected pieces of all labels at once, found on the runs of equal labels along x, which
/// take 8 bytes each. A label is joined by faces, edges and corners, and the background by faces
/// only, so that it does not leak through a thin, slanting wall.
class Pieces {
 public:
  /// `frame` must outlive this.
  explicit Pieces(const Frame& frame);

  std::span<const Piece> all() const { return pieces_; }

  /// Those of each piece for which `is_chosen` is not 0, by piece.
  std::vector<Contact> ContactsOf(std::span<const uint8_t> is_chosen) const;

  /// Gives each piece in the frame its label in `labels`, and returns how many voxels changed.
  int64_t Relabel(std::span<const Label> labels) const;

 private:
  struct Run {
    uint32_t begin;
    /// An earlier run of its piece, or itself; and in the end, the piece.
    uint32_t link;
  };

  int64_t Rows() const { return std::ssize(first_run_) - 1; }
  int64_t End(int64_t row, uint32_t run) const;
  Label LabelOf(int64_t row, uint32_t run) const;
  uint32_t RunAt(int64_t row, int64_t x) const;
  /// The row `dy` and `dz` away, or -1.
  int64_t RowBeside(int64_t row, int dy, int dz) const;

  void FindRuns();
  uint32_t Root(uint32_t run);
  void Join(uint32_t a, uint32_t b);
  void JoinRows(int64_t row, int64_t other_row, bool share_faces);
  void NumberPieces();

  const Frame& frame_;
  /// For each row, and one beyond the last.
  std::vector<uint32_t> first_run_;
  HostBuffer<Run> runs_;
  std::vector<Piece> pieces_;
};

}  // namespace tomoseg::cleanup
