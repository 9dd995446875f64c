#pragma once

#include "engine/core/volume.h"

namespace tomoseg {

/// A generated scan with a known answer.
struct Phantom {
  Volume<int16_t> image;
  /// The truth in a few whole slices along z.
  Volume<uint8_t> seeds;
  Volume<uint8_t> truth;
};

/// A ball, a ring and a winding tube in a noisy body, the same on every call.
Phantom MakePhantom();

}  // namespace tomoseg
