#include "engine/cleanup/pieces.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/error.h"
#include "engine/cpu/executor.h"

namespace tomoseg::cleanup {

Pieces::Pieces(const Frame& frame)
    : frame_(frame), first_run_(frame.shape[1] * frame.shape[2] + 1) {
  FindRuns();
  CpuExecutor().ForEach(Rows(), [&](int64_t row) {
    for (const auto& [dy, dz] : {std::pair{-1, 0}, {0, -1}, {-1, -1}, {1, -1}}) {
      const int64_t other_row = RowBeside(row, dy, dz);
      if (other_row >= 0) JoinRows(row, other_row, dy * dz == 0);
    }
  });
  NumberPieces();
  const int64_t width = frame.shape[0];
  for (const int64_t seed : frame.seeds) {
    pieces_[runs_[RunAt(seed / width, seed % width)].link].has_seed = true;
  }
}

int64_t Pieces::End(int64_t row, uint32_t run) const {
  return run + 1 < first_run_[row + 1] ? runs_[run + 1].begin : frame_.shape[0];
}

Label Pieces::LabelOf(int64_t row, uint32_t run) const {
  return frame_.labels[row * frame_.shape[0] + runs_[run].begin];
}

uint32_t Pieces::RunAt(int64_t row, int64_t x) const {
  const Run* after = std::ranges::upper_bound(
      runs_.data() + first_run_[row], runs_.data() + first_run_[row + 1], x, {}, &Run::begin);
  return after - 1 - runs_.data();
}

int64_t Pieces::RowBeside(int64_t row, int dy, int dz) const {
  const Shape& shape = frame_.shape;
  return shape.Contains({0, row % shape[1] + dy, row / shape[1] + dz, 0}) ? row + dy + dz * shape[1]
                                                                          : -1;
}

void Pieces::FindRuns() {
  const int64_t width = frame_.shape[0];
  CpuExecutor().ForEach(Rows(), [&](int64_t row) {
    const Label* labels = frame_.labels + row * width;
    uint32_t count = 1;
    for (int64_t x = 1; x < width; ++x) count += labels[x] != labels[x - 1];
    first_run_[row] = count;
  });
  if (std::accumulate(first_run_.begin(), first_run_.end(), int64_t{0}) > UINT32_MAX) {
    throw Refusal(Refusal::Kind::kTooLarge, "the labels have too many pieces to clean up");
  }
  std::exclusive_scan(first_run_.begin(), first_run_.end(), first_run_.begin(), 0U);
  runs_ = HostBuffer<Run>(first_run_.back());
  CpuExecutor().ForEach(Rows(), [&](int64_t row) {
    const Label* labels = frame_.labels + row * width;
    uint32_t x = 0;
    for (uint32_t run = first_run_[row]; run < first_run_[row + 1]; ++run) {
      while (x > 0 && labels[x] == labels[x - 1]) ++x;
      runs_[run] = {x++, run};
    }
  });
}

// Union-find without locks. Links only ever lead to earlier runs, so a piece's root is its first
// run in whatever order the threads come.
uint32_t Pieces::Root(uint32_t run) {
  while (true) {
    const uint32_t parent = CpuExecutor::Atomics::Peek(&runs_[run].link);
    const uint32_t grandparent = CpuExecutor::Atomics::Peek(&runs_[parent].link);
    if (parent == grandparent) return parent;
    std::atomic_ref(runs_[run].link).store(grandparent, std::memory_order_relaxed);
    run = grandparent;
  }
}

void Pieces::Join(uint32_t a, uint32_t b) {
  while (true) {
    a = Root(a);
    b = Root(b);
    if (a == b) return;
    if (a < b) std::swap(a, b);
    uint32_t still_root = a;
    if (std::atomic_ref(runs_[a].link).compare_exchange_weak(still_root, b)) return;
  }
}

void Pieces::JoinRows(int64_t row, int64_t other_row, bool share_faces) {
  uint32_t first_near = first_run_[other_row];
  for (uint32_t run = first_run_[row]; run < first_run_[row + 1]; ++run) {
    const Label label = LabelOf(row, run);
    if (label == 0 && !share_faces) continue;
    const int64_t slack = label == 0 ? 0 : 1;
    const int64_t begin = runs_[run].begin;
    const int64_t end = End(row, run);
    while (End(other_row, first_near) < begin) ++first_near;
    for (uint32_t other = first_near;
         other < first_run_[other_row + 1] && runs_[other].begin < end + slack; ++other) {
      if (End(other_row, other) > begin - slack && LabelOf(other_row, other) == label) {
        Join(run, other);
      }
    }
  }
}

void Pieces::NumberPieces() {
  const Shape& shape = frame_.shape;
  const auto is_end = [&](int axis, int64_t at) {
    return shape[axis] > 1 && (at == 0 || at == shape[axis] - 1);
  };
  for (int64_t row = 0; row < Rows(); ++row) {
    const bool row_on_edge = is_end(1, row % shape[1]) || is_end(2, row / shape[1]);
    for (uint32_t run = first_run_[row]; run < first_run_[row + 1]; ++run) {
      uint32_t& link = runs_[run].link;
      if (link == run) {
        link = pieces_.size();
        pieces_.push_back({.label = LabelOf(row, run)});
      } else {
        link = runs_[link].link;
      }
      Piece& piece = pieces_[link];
      piece.voxels += End(row, run) - runs_[run].begin;
      piece.on_edge |= row_on_edge || is_end(0, runs_[run].begin) || is_end(0, End(row, run) - 1);
    }
  }
}

std::vector<Contact> Pieces::ContactsOf(std::span<const uint8_t> is_chosen) const {
  const Vec3 mm = frame_.spacing_mm;
  std::vector<Contact> contacts;
  for (int64_t row = 0; row < Rows(); ++row) {
    for (uint32_t run = first_run_[row]; run < first_run_[row + 1]; ++run) {
      const uint32_t piece = runs_[run].link;
      if (is_chosen[piece] == 0) continue;
      const auto add = [&](uint32_t other, double area_mm2) {
        if (runs_[other].link == piece) return;
        if (contacts.empty() || contacts.back().piece != piece ||
            contacts.back().other != runs_[other].link) {
          contacts.push_back({piece, runs_[other].link, 0});
        }
        contacts.back().area_mm2 += static_cast<float>(area_mm2);
      };
      if (run > first_run_[row]) add(run - 1, mm.y * mm.z);
      if (run + 1 < first_run_[row + 1]) add(run + 1, mm.y * mm.z);
      for (const auto& [dy, dz] : {std::pair{-1, 0}, {1, 0}, {0, -1}, {0, 1}}) {
        const int64_t other_row = RowBeside(row, dy, dz);
        if (other_row < 0) continue;
        int64_t x = runs_[run].begin;
        for (uint32_t other = RunAt(other_row, x); x < End(row, run); ++other) {
          const int64_t end = std::min(End(row, run), End(other_row, other));
          add(other, static_cast<double>(end - x) * mm.x * (dy == 0 ? mm.y : mm.z));
          x = end;
        }
      }
    }
  }
  std::ranges::stable_sort(contacts, {}, &Contact::piece);
  return contacts;
}

int64_t Pieces::Relabel(std::span<const Label> labels) const {
  CpuExecutor().ForEach(Rows(), [&](int64_t row) {
    Label* voxels = frame_.labels + row * frame_.shape[0];
    for (uint32_t run = first_run_[row]; run < first_run_[row + 1]; ++run) {
      const uint32_t piece = runs_[run].link;
      if (labels[piece] == pieces_[piece].label) continue;
      std::fill(voxels + runs_[run].begin, voxels + End(row, run), labels[piece]);
    }
  });
  int64_t changed = 0;
  for (size_t piece = 0; piece < pieces_.size(); ++piece) {
    if (labels[piece] != pieces_[piece].label) changed += pieces_[piece].voxels;
  }
  return changed;
}

}  // namespace tomoseg::cleanup
