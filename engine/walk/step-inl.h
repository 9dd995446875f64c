// The random walk (Lösel and Heuveline 2016, Eq. 1), written once over a lane type.
//
// It uses only integer operations and IEEE additions and multiplications, in a fixed order, so
// every lane type walks the same paths. There is no include guard: an executor includes this inside
// a namespace of its own, once for each instruction set, after <array>, engine/core/random.h,
// engine/walk/batch.h and engine/walk/bricks.h.

/// The state of one walk in each lane.
template <typename L>
struct Walker {
  std::array<uint32_t, L::kCount> position;
  L::Uint random;
  L::Uint grey;
  L::Uint rate;
  /// Neighbours whose squared difference is not below this have no weight.
  L::Uint square_limit;
};

/// A constant times 2^-exponent, within 0.35%, as the bits of a float. The power of the fraction is
/// a parabola, and that of the whole part a subtraction from the float's own exponent.
template <typename L>
TOMOSEG_HOST_DEVICE inline L::Uint PowerOfHalf(typename L::Uint exponent) {
  constexpr uint32_t kFraction = (1U << kExponentBits) - 1;
  constexpr uint32_t kOne = 0x3f800000;
  const auto m = L::AsFloat((exponent & L::Splat(kFraction)) ^ L::Splat(kOne | kFraction));
  return L::AsUint(m * m + L::Splat(2.0F)) - (exponent & L::Splat(~kFraction));
}

/// The paper's mu for the neighbour in `field` of `word`, up to a factor that all neighbours share.
template <typename L>
TOMOSEG_HOST_DEVICE inline L::Float Weight(const Walker<L>& walker, typename L::Uint word,
                                           int field, uint32_t axis_cost) {
  const auto difference =
      (L::ShiftRight(word, kFieldBits * field) & L::Splat(kOutside)) - walker.grey;
  const auto square = difference * difference;
  const auto weight = PowerOfHalf<L>(square * walker.rate + L::Splat(axis_cost));
  return L::AsFloat(L::IfBelow(square, walker.square_limit, weight));
}

/// Moves to a neighbour with a probability in proportion to its weight, or stays if none has any.
template <typename L, int Axes>
TOMOSEG_HOST_DEVICE inline void Step(const WalkBatch& batch, Walker<L>& walker) {
  // Before and after in space, then before and after in time.
  std::array<typename L::Uint, 4> words;
  L::Gather(batch.cells, walker.position.data(), words[0], words[1]);
  if constexpr (Axes == kMaxAxes) {
    L::Gather(batch.time_cells, walker.position.data(), words[2], words[3]);
  }
  std::array<typename L::Float, size_t{2} * Axes> up_to;
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) {
    const int axis = i / 2;
    const auto weight =
        Weight(walker, words[axis / 3 * 2 + i % 2], axis % 3, batch.axis_cost[axis]);
    up_to[i] = i == 0 ? weight : up_to[i - 1] + weight;
  }

  // The top bits of a linear congruential generator. The draw is below the total even after
  // rounding, so a neighbour of weight zero is never taken.
  walker.random = walker.random * L::Splat(0x915f77f5U) + L::Splat(0xac564b05U);
  const auto unit =
      L::AsFloat(L::ShiftRight(walker.random, 9) ^ L::Splat(0x3f800000U)) - L::Splat(1.0F);
  const auto draw = unit * up_to[2 * Axes - 1];

  auto move = L::Splat(0U);
  auto leap = L::Splat(0U);
  TOMOSEG_UNROLL
  for (int i = 2 * Axes - 1; i >= 0; --i) {
    const uint32_t sign = i % 2 == 0 ? UINT32_MAX : 1;
    const auto chosen = draw < up_to[i];
    move = L::Select(chosen, L::Splat(sign * batch.stride[i / 2]), move);
    leap = L::Select(chosen, L::Splat(sign * batch.leap[i / 2]), leap);
  }
  const auto from = L::Load(walker.position.data());
  const auto to = from + move;
  const auto carry = (from ^ to) & L::ShiftLeft(move, Bricks::kSideBits);
  L::Store(to + L::IfAny(carry, leap), walker.position.data());
}

/// Lanes past the end of the batch repeat its last walk.
template <typename L>
TOMOSEG_HOST_DEVICE inline Walker<L> StartWalks(const WalkBatch& batch, int64_t first_walk) {
  std::array<std::array<uint32_t, L::kCount>, 5> lanes;
  for (int lane = 0; lane < L::kCount; ++lane) {
    const int64_t walk =
        first_walk + lane < batch.end_walk ? first_walk + lane : batch.end_walk - 1;
    const WalkStart& start = batch.starts[walk / batch.walks_per_seed];
    lanes[0][lane] = start.position;
    lanes[1][lane] = static_cast<uint32_t>(RandomBits(start.position, walk % batch.walks_per_seed));
    lanes[2][lane] = start.grey;
    lanes[3][lane] = start.rate;
    const uint32_t negligible = (kMaxExponent << kExponentBits) / start.rate;
    lanes[4][lane] = negligible <= kMaxGrey * kMaxGrey ? negligible : kMaxGrey * kMaxGrey + 1;
  }
  return {lanes[0], L::Load(lanes[1].data()), L::Load(lanes[2].data()), L::Load(lanes[3].data()),
          L::Load(lanes[4].data())};
}

/// Runs `Groups` vectors of walks side by side, so that their reads from memory overlap.
template <typename L, typename Atomics, int Axes, int Groups>
TOMOSEG_HOST_DEVICE inline void Walk(const WalkBatch& batch, int64_t first_walk) {
  std::array<Walker<L>, Groups> walkers;
  for (int group = 0; group < Groups; ++group) {
    walkers[group] = StartWalks<L>(batch, first_walk + int64_t{group} * L::kCount);
  }
  for (int hit = 0; hit < batch.hits_per_walk; ++hit) {
    for (int step = 0; step < batch.steps_per_hit; ++step) {
      for (int group = 0; group < Groups; ++group) {
        // For a group that stepped a while ago, so that nothing waits for its position.
        L::Prefetch(batch.cells, walkers[(group + Groups * 3 / 4) % Groups].position.data());
        Step<L, Axes>(batch, walkers[group]);
      }
    }
    for (const Walker<L>& walker : walkers) L::Prefetch(batch.counter.hits, walker.position.data());
    for (int walk = 0; walk < Groups * L::kCount && first_walk + walk < batch.end_walk; ++walk) {
      batch.counter.Record<Atomics>(walkers[walk / L::kCount].position[walk % L::kCount]);
    }
  }
}
