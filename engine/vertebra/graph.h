#pragma once

#include <cstring>
#include <map>
#include <span>
#include <stdexcept>
#include <string>

#include "engine/core/executor.h"
#include "engine/vertebra/network.h"
#include "engine/vertebra/weights.h"

namespace tomoseg::vertebra {

/// Values on a device, with the channels of a voxel side by side.
struct Features {
  float* data = nullptr;
  Shape shape;
  int channels = 0;

  int64_t Count() const { return shape.Count() * channels; }
};

/// HU / 300 for marrow and soft tissue, and HU / 1000 for cortex, both clamped.
template <Executor E>
void ApplyWindows(E& executor, const float* hu, Features windows) {
  executor.ForEach(windows.shape.Count(), [=] TOMOSEG_HOST_DEVICE(int64_t voxel) {
    for (int channel = 0; channel < 2; ++channel) {
      const float value = hu[voxel] / (channel == 0 ? 300.0F : 1000.0F);
      windows.data[2 * voxel + channel] = value < -1 ? -1 : value > 2 ? 2 : value;
    }
  });
}

/// Adds a bias and, unless it is null, `skip`; then scales the negative values by `leak`.
template <Executor E>
void Activate(E& executor, Features features, const float* bias, const float* skip, float leak) {
  executor.ForEach(features.shape.Count(), [=] TOMOSEG_HOST_DEVICE(int64_t voxel) {
    const int64_t first = voxel * features.channels;
    float* const values = features.data + first;
    const float slope = leak;
    for (int channel = 0; channel < features.channels; ++channel) {
      const float sum = values[channel] + bias[channel] + (skip ? skip[first + channel] : 0);
      const float leaked = sum * slope;
      values[channel] = sum > leaked ? sum : leaked;
    }
  });
}

/// Adds each voxel of `coarse` to the eight that it covers in `fine`.
template <Executor E>
void AddEnlarged(E& executor, Features coarse, Features fine) {
  executor.ForEach(coarse.shape.Count(), [=] TOMOSEG_HOST_DEVICE(int64_t voxel) {
    const Point at = coarse.shape.At(voxel);
    const float* const from = coarse.data + voxel * fine.channels;
    for (int part = 0; part < 8; ++part) {
      const Point covered = {2 * at[0] + part % 2, 2 * at[1] + part / 2 % 2, 2 * at[2] + part / 4};
      float* const to = fine.data + fine.shape.Index(covered) * fine.channels;
      for (int channel = 0; channel < fine.channels; ++channel) to[channel] += from[channel];
    }
  });
}

/// The graph of model/spine_training/network.py, on any device; change the two together.
///
/// `Convolution` is a device's library call: it is built from a Layer that outlives it, and
/// `convolution(input, output)` applies the kernel to Features, without the bias.
template <Executor E, typename Convolution>
class Graph final : public Network {
 public:
  Volume<Cell> Run(const Volume<float>& hu) override {
    for (int axis = 0; axis < 3; ++axis) {
      if (hu.shape[axis] % kSideMultiple != 0) throw std::logic_error("a tile has an odd size");
    }
    const auto input = executor_.Borrow(std::span<const float>(hu.voxels));
    const Features windows = Reserve(windows_, hu.shape, 2);
    ApplyWindows(executor_, input.data(), windows);

    Features fine = Residual("fine_in", Down("stem", windows));
    Features middle = Residual("middle_in", Down("middle_down", fine));
    Features coarse = Down("coarse_down", middle);
    coarse = Residual("coarse_3", Residual("coarse_2", Residual("coarse_1", coarse)));
    AddEnlarged(executor_, Linear("middle_up", coarse), middle);
    middle = Residual("middle_out_2", Residual("middle_out_1", middle));
    AddEnlarged(executor_, Linear("fine_up", middle), fine);
    fine = Apply("fine_out_2", Residual("fine_out_1", fine), 1, nullptr, kLeak);
    const Shape cells_shape = Linear("head", fine).shape;

    const HostBuffer<float> output = executor_.ToHost(std::exchange(steps_.at("head").output, {}));
    auto cells = Volume<Cell>::Zeros(cells_shape);
    if (output.size() * sizeof(float) != cells.voxels.size() * sizeof(Cell)) {
      throw std::logic_error("the weights do not fit the graph");
    }
    std::memcpy(cells.voxels.data(), output.data(), output.size() * sizeof(float));
    return cells;
  }

 private:
  using Buffer = BufferOf<E, float>;
  static constexpr float kLeak = 0.1F;

  struct Step {
    Step(E& executor, const std::string& name, int stride)
        : layer(ReadLayer(name, stride)),
          bias(executor.Borrow(std::span<const float>(layer.bias))),
          convolution(layer) {}

    Layer layer;
    decltype(std::declval<E&>().Borrow(std::span<const float>())) bias;
    Convolution convolution;
    Buffer output;
  };

  Features Down(const std::string& name, Features in) { return Apply(name, in, 2, nullptr, kLeak); }
  Features Linear(const std::string& name, Features in) { return Apply(name, in, 1, nullptr, 1); }
  Features Residual(const std::string& name, Features in) {
    return Apply(name, in, 1, in.data, kLeak);
  }

  Features Apply(const std::string& name, Features in, int stride, const float* skip, float leak) {
    Step& step = steps_.try_emplace(name, executor_, name, stride).first->second;
    const Layer& layer = step.layer;
    if (layer.in_channels != in.channels)
      throw std::logic_error("the weights do not fit the graph");
    const Features out = Reserve(step.output, layer.OutputShape(in.shape), layer.out_channels);
    step.convolution(in, out);
    Activate(executor_, out, step.bias.data(), skip, leak);
    return out;
  }

  Features Reserve(Buffer& buffer, const Shape& shape, int channels) {
    const int64_t count = shape.Count() * channels;
    if (buffer.size() < count) buffer = executor_.template Allocate<float>(count);
    return {buffer.data(), shape, channels};
  }

  E executor_;
  Buffer windows_;
  std::map<std::string, Step> steps_;
};

}  // namespace tomoseg::vertebra
