#pragma once

// Spreading one run of a method over several devices. Each member of a team runs the method on the
// same inputs. One leads, and gets the result; the others help with its pieces, and then leave.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "engine/core/progress.h"

namespace tomoseg {

using ByteSink = std::function<void(std::span<const std::byte>)>;

/// Work in parts that can be done in any order, and that come out the same wherever they are done.
struct Pieces {
  int count = 0;
  /// Stands for what each member has worked out for itself. Members exchange no piece unless they
  /// agree on it.
  uint64_t fingerprint = 0;
  /// Does a piece for another member.
  std::function<void(int piece, const ByteSink&, const Progress&)> send;
  /// Takes in what `send` made. The bytes are aligned to 8, and last as long as the team.
  std::function<void(int piece, std::span<const std::byte>)> receive;
  /// Does both at once. A team of several can do without it.
  std::function<void(int piece, const Progress&)> compute;
};

/// This class is the team of one.
class Team {
 public:
  virtual ~Team() = default;

  /// How many members there may be. It is the same for all of them, and any but the leader may
  /// never come.
  virtual int size() const { return 1; }

  /// For the leader, returns when each piece has been computed or received, once. For a helper,
  /// throws Cancelled when no piece is left.
  virtual void Share(const Pieces& pieces, const Progress& progress) {
    for (int piece = 0; piece < pieces.count; ++piece) {
      pieces.compute(piece,
                     progress.Part(1.0 * piece / pieces.count, (piece + 1.0) / pieces.count));
    }
  }
};

}  // namespace tomoseg
