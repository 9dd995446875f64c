// The random walk (Lösel and Heuveline 2016, Eq. 1), written once over a lane type.
//
// It uses only integer operations and IEEE additions and multiplications, in a fixed order, so
// every lane type walks the same paths. There is no include guard: an executor includes this inside
// a namespace of its own, once for each instruction set, after <array>, engine/core/random.h,
// engine/walk/batch.h and engine/walk/bricks.h.

/// What the seed of the walk in each lane is like in one channel.
template <typename L>
struct Likeness {
  L::Uint grey;
  L::Uint rate;
  /// Neighbours whose squared difference is not below this have no weight.
  L::Uint square_limit;
};

/// The state of one walk in each lane, with room for so many channels.
template <typename L, int Channels>
struct Walker {
  std::array<uint32_t, L::kCount> position;
  L::Uint random;
  std::array<Likeness<L>, Channels> seed;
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

/// The squared difference from the seed of each neighbour: before and after along each axis.
template <typename L, int Axes>
TOMOSEG_HOST_DEVICE inline std::array<typename L::Uint, size_t{2} * Axes> Squares(
    const WalkBatch& batch, const uint32_t* position, int channel, const Likeness<L>& seed) {
  // Before and after in space, then before and after in time.
  std::array<typename L::Uint, 4> words;
  const int64_t first = channel * batch.channel_cells;
  L::Gather(batch.cells + first, position, words[0], words[1]);
  if constexpr (Axes == kMaxAxes) L::Gather(batch.time_cells + first, position, words[2], words[3]);
  std::array<typename L::Uint, size_t{2} * Axes> squares;
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) {
    const int axis = i / 2;
    const auto field = L::ShiftRight(words[axis / 3 * 2 + i % 2], kFieldBits * (axis % 3));
    const auto difference = (field & L::Splat(kOutside)) - seed.grey;
    squares[i] = difference * difference;
  }
  return squares;
}

/// The paper's mu for each neighbour, up to a factor that all share, as the bits of a float.
template <typename L, int Axes>
TOMOSEG_HOST_DEVICE inline auto Weights(const WalkBatch& batch, const Walker<L, 1>& walker) {
  const Likeness<L>& seed = walker.seed[0];
  auto weights = Squares<L, Axes>(batch, walker.position.data(), 0, seed);
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) {
    const auto exponent = weights[i] * seed.rate + L::Splat(batch.axis_cost[i / 2]);
    weights[i] = L::IfBelow(weights[i], seed.square_limit, PowerOfHalf<L>(exponent));
  }
  return weights;
}

/// The product of the channels' mu, whose exponents add up. Each is taken from what is left below
/// the largest exponent, so that the sum cannot overflow.
template <typename L, int Axes>
TOMOSEG_HOST_DEVICE inline auto Weights(const WalkBatch& batch,
                                        const Walker<L, kMaxWalkChannels>& walker) {
  constexpr uint32_t kLargest = kMaxExponent << kExponentBits;
  std::array<typename L::Uint, size_t{2} * Axes> left;
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) left[i] = L::Splat(kLargest);
  for (int channel = 0; channel < batch.channels; ++channel) {
    const Likeness<L>& seed = walker.seed[channel];
    const auto squares = Squares<L, Axes>(batch, walker.position.data(), channel, seed);
    TOMOSEG_UNROLL
    for (int i = 0; i < 2 * Axes; ++i) {
      const auto cost = squares[i] * seed.rate;
      left[i] =
          L::IfBelow(squares[i], seed.square_limit, L::IfBelow(cost, left[i], left[i] - cost));
    }
  }
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) {
    left[i] =
        L::IfAny(left[i], PowerOfHalf<L>(L::Splat(kLargest + batch.axis_cost[i / 2]) - left[i]));
  }
  return left;
}

/// Moves to a neighbour with a probability in proportion to its weight, or stays if none has any.
template <typename L, int Axes, int Channels>
TOMOSEG_HOST_DEVICE inline void Step(const WalkBatch& batch, Walker<L, Channels>& walker) {
  const auto weights = Weights<L, Axes>(batch, walker);
  std::array<typename L::Float, size_t{2} * Axes> up_to;
  TOMOSEG_UNROLL
  for (int i = 0; i < 2 * Axes; ++i) {
    up_to[i] = i == 0 ? L::AsFloat(weights[i]) : up_to[i - 1] + L::AsFloat(weights[i]);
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
template <typename L, int Channels>
TOMOSEG_HOST_DEVICE inline void StartWalks(const WalkBatch& batch, int64_t first_walk,
                                           Walker<L, Channels>& walker) {
  const int channels = Channels == 1 ? 1 : batch.channels;
  std::array<const WalkStart*, L::kCount> starts;
  std::array<std::array<uint32_t, L::kCount>, 3> lanes;
  for (int lane = 0; lane < L::kCount; ++lane) {
    const int64_t walk =
        first_walk + lane < batch.end_walk ? first_walk + lane : batch.end_walk - 1;
    starts[lane] = &batch.starts[walk / batch.walks_per_seed * channels];
    walker.position[lane] = starts[lane]->position;
    lanes[0][lane] =
        static_cast<uint32_t>(RandomBits(starts[lane]->position, walk % batch.walks_per_seed));
  }
  walker.random = L::Load(lanes[0].data());
  for (int channel = 0; channel < channels; ++channel) {
    for (int lane = 0; lane < L::kCount; ++lane) {
      const WalkStart& start = starts[lane][channel];
      lanes[0][lane] = start.grey;
      lanes[1][lane] = start.rate;
      const uint32_t negligible = (kMaxExponent << kExponentBits) / start.rate;
      lanes[2][lane] = negligible <= kMaxGrey * kMaxGrey ? negligible : kMaxGrey * kMaxGrey + 1;
    }
    walker.seed[channel] = {L::Load(lanes[0].data()), L::Load(lanes[1].data()),
                            L::Load(lanes[2].data())};
  }
}

/// Runs `Groups` vectors of walks side by side, so that their reads from memory overlap. `Channels`
/// is 1, or kMaxWalkChannels for a batch with several.
template <typename L, typename Atomics, int Axes, int Channels, int Groups>
TOMOSEG_HOST_DEVICE inline void Walk(const WalkBatch& batch, int64_t first_walk) {
  std::array<Walker<L, Channels>, Groups> walkers;
  for (int group = 0; group < Groups; ++group) {
    StartWalks(batch, first_walk + int64_t{group} * L::kCount, walkers[group]);
  }
  for (int hit = 0; hit < batch.hits_per_walk; ++hit) {
    for (int step = 0; step < batch.steps_per_hit; ++step) {
      for (int group = 0; group < Groups; ++group) {
        // For a group that stepped a while ago, so that nothing waits for its position.
        const uint32_t* ahead = walkers[(group + Groups * 3 / 4) % Groups].position.data();
        for (int channel = 0; channel < (Channels == 1 ? 1 : batch.channels); ++channel) {
          L::Prefetch(batch.cells + channel * batch.channel_cells, ahead);
        }
        Step<L, Axes>(batch, walkers[group]);
      }
    }
    for (const auto& walker : walkers) L::Prefetch(batch.counter.hits, walker.position.data());
    for (int walk = 0; walk < Groups * L::kCount && first_walk + walk < batch.end_walk; ++walk) {
      batch.counter.Record<Atomics>(walkers[walk / L::kCount].position[walk % L::kCount]);
    }
  }
}
