// A quick, blind stand-in for scripts/fuzz.

#include <gtest/gtest.h>

#include <array>

#include "engine/core/random.h"
#include "tests/engine/io/fuzz/target.h"

namespace tomoseg {
namespace {

std::string Mutated(std::string file, uint64_t key) {
  static const std::array<std::string, 10> kPieces = {"\xff\xff\xff\x7f",
                                                      "\xff\xff\xff\xff",
                                                      std::string(4, '\0'),
                                                      "-1",
                                                      "99999999999",
                                                      "nan",
                                                      "\n",
                                                      "{",
                                                      "\"",
                                                      std::string(2000, '7')};
  uint64_t draw = 0;
  const auto below = [&](size_t limit) { return RandomBits(key, draw++) % limit; };
  for (size_t edits = 1 + below(3); edits > 0; --edits) {
    const size_t at = below(file.size());
    const std::string& piece = kPieces[below(kPieces.size())];
    switch (below(4)) {
      case 0:
        file[at] = static_cast<char>(below(256));
        break;
      case 1:
        file.replace(at, piece.size(), piece);
        break;
      case 2:
        file.insert(at, piece);
        break;
      default:
        file.erase(at, 1 + below(8));
    }
  }
  return file;
}

TEST(MutationTest, ADamagedFileIsReadOrRefused) {
  constexpr int kMutationsOfEach = 150;
  uint64_t key = 0;
  for (const std::string& file : SoundFiles()) {
    ASSERT_TRUE(ReadOrRefuse(file)) << "before mutation " << key;
    for (int i = 0; i < kMutationsOfEach; ++i, ++key) {
      EXPECT_NO_THROW(ReadOrRefuse(Mutated(file, key))) << "mutation " << key;
    }
  }
}

}  // namespace
}  // namespace tomoseg
