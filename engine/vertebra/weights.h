#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/shape.h"

namespace tomoseg::vertebra {

/// One 3D convolution, with zeros around its input.
struct Layer {
  int in_channels = 0;
  int out_channels = 0;
  /// The side of the cubic kernel.
  int side = 0;
  int stride = 1;
  /// Indexed (out, in, z, y, x).
  std::vector<float> kernel;
  std::vector<float> bias;

  int Padding() const { return (side - 1) / 2; }
  Shape OutputShape(const Shape& input) const {
    return {{input[0] / stride, input[1] / stride, input[2] / stride, 1}};
  }
};

/// A layer of model/weights.safetensors, which is part of the program.
Layer ReadLayer(const std::string& name, int stride);

}  // namespace tomoseg::vertebra
