#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <vector>

#include "engine/core/team.h"

namespace tomoseg {

/// Takes the pieces from last to first, and passes most of them through bytes as helpers do.
class BackwardsTeam final : public Team {
 public:
  int size() const override { return 4; }

  void Share(const Pieces& pieces, const Progress& progress) override {
    EXPECT_GT(pieces.count, 1);
    for (int piece = pieces.count - 1; piece >= 0; --piece) {
      if (pieces.compute && piece % 3 == 1) {
        pieces.compute(piece, progress);
        continue;
      }
      std::vector<std::byte>& bytes = sent_.emplace_back();
      const auto append = [&](auto more) { bytes.insert(bytes.end(), more.begin(), more.end()); };
      pieces.send(piece, append, progress);
      pieces.receive(piece, bytes);
    }
  }

 private:
  std::deque<std::vector<std::byte>> sent_;
};

}  // namespace tomoseg
