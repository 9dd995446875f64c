// The vertebra network on the CPU, with oneDNN's convolutions.

#include <algorithm>
#include <dnnl.hpp>
#include <map>
#include <utility>
#include <vector>

#include "engine/cpu/executor.h"
#include "engine/vertebra/graph.h"

// From omp.h, which is private to GCC and so hidden from clang-tidy.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);
// NOLINTEND(readability-identifier-naming)

namespace tomoseg {
namespace {

using dnnl::memory;
using vertebra::Features;
using vertebra::Layer;

/// Keeps oneDNN on the calling thread. Its OpenMP threads would fight oneTBB's for the cores and
/// ignore oneTBB's limit, and how they share the work could change the result.
class WithoutOpenMp {
 public:
  WithoutOpenMp() { omp_set_num_threads(1); }
  WithoutOpenMp(const WithoutOpenMp&) = delete;
  ~WithoutOpenMp() { omp_set_num_threads(previous_); }

 private:
  int previous_ = omp_get_max_threads();
};

/// Computes each plane of the output as a task of its own.
class OneDnnConvolution {
 public:
  explicit OneDnnConvolution(const Layer& layer) : layer_(layer) {}

  void operator()(Features input, Features output) const {
    std::map<Overhang, Plan> plans;
    for (int64_t z = 0; z < output.shape[2]; ++z) {
      const Overhang overhang = OverhangAt(z, input.shape[2]);
      if (!plans.contains(overhang)) plans[overhang] = MakePlan(input, output, overhang);
    }
    ParallelRanges(output.shape[2], [&](int64_t begin, int64_t end) {
      const WithoutOpenMp serial;
      dnnl::stream stream(engine_);
      for (int64_t z = begin; z < end; ++z) {
        const Plan& plan = plans.at(OverhangAt(z, input.shape[2]));
        float* const from = Plane(input, std::max<int64_t>(FirstInputPlane(z), 0));
        plan.primitive.execute(
            stream, {{DNNL_ARG_SRC, memory(plan.layout.src_desc(), engine_, from)},
                     {DNNL_ARG_WEIGHTS, plan.kernel},
                     {DNNL_ARG_DST, memory(plan.layout.dst_desc(), engine_, Plane(output, z))},
                     {DNNL_ARG_SCRATCHPAD, memory(plan.layout.scratchpad_desc(), engine_)}});
        stream.wait();
      }
    });
  }

 private:
  /// How many of the kernel's planes lie before the input's first plane, and after its last.
  using Overhang = std::pair<int64_t, int64_t>;

  struct Plan {
    dnnl::convolution_forward::primitive_desc layout;
    dnnl::convolution_forward primitive;
    memory kernel;
  };

  static float* Plane(Features features, int64_t z) {
    return features.data + z * features.shape.Stride(2) * features.channels;
  }

  static memory::desc Describe(Features features, int64_t planes) {
    return {{1, features.channels, planes, features.shape[1], features.shape[0]},
            memory::data_type::f32,
            memory::format_tag::ndhwc};
  }

  int64_t FirstInputPlane(int64_t z) const { return z * layer_.stride - layer_.Padding(); }

  Overhang OverhangAt(int64_t z, int64_t input_planes) const {
    return {std::max<int64_t>(-FirstInputPlane(z), 0),
            std::max<int64_t>(FirstInputPlane(z) + layer_.side - input_planes, 0)};
  }

  /// Debian 12 has oneDNN 2 and Ubuntu 24.04 has oneDNN 3, which take these in different ways.
  dnnl::convolution_forward::primitive_desc LayOut(const auto&... operation) const {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);  // Threads share the primitive.
#if DNNL_VERSION_MAJOR >= 3
    return {engine_, operation..., attributes};
#else
    return {dnnl::convolution_forward::desc(operation...), attributes, engine_};
#endif
  }

  Plan MakePlan(Features input, Features output, Overhang overhang) const {
    const WithoutOpenMp serial;
    const int64_t side = layer_.side, stride = layer_.stride, padding = layer_.Padding();
    const auto kernel_in = [&](memory::format_tag order) {
      return memory::desc({output.channels, input.channels, side, side, side},
                          memory::data_type::f32, order);
    };
    const auto [before, after] = overhang;
    const auto layout =
        LayOut(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
               Describe(input, side - before - after), kernel_in(memory::format_tag::any),
               Describe(output, 1), memory::dims{stride, stride, stride},
               memory::dims{before, padding, padding}, memory::dims{after, padding, padding});

    memory stored(kernel_in(memory::format_tag::oidhw), engine_,
                  const_cast<float*>(layer_.kernel.data()));
    memory kernel(layout.weights_desc(), engine_);
    dnnl::stream stream(engine_);
    dnnl::reorder(stored, kernel).execute(stream, stored, kernel);
    stream.wait();
    return {layout, dnnl::convolution_forward(layout), kernel};
  }

  const Layer& layer_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
};

}  // namespace

std::unique_ptr<Network> MakeCpuNetwork() {
  return std::make_unique<vertebra::Graph<CpuExecutor, OneDnnConvolution>>();
}

}  // namespace tomoseg
