// The vertebra network on a GPU, with cuDNN's convolutions.

#include <cudnn.h>
#include <dlfcn.h>

#include <array>
#include <memory>
#include <stdexcept>
#include <string>

#include "base/error.h"
#include "engine/vertebra/graph.h"
#include "gpu/executor.cuh"

namespace tomoseg {
namespace {

using vertebra::Features;
using vertebra::Layer;

std::string LibraryName() { return "libcudnn.so." + std::to_string(CUDNN_MAJOR); }

/// Null if cuDNN is not installed. It is opened on first use, so that the programs start without
/// it.
void* Library() {
  static void* const kLibrary = dlopen(LibraryName().c_str(), RTLD_NOW | RTLD_LOCAL);
  return kLibrary;
}

void* Symbol(const char* name) {
  void* const symbol = dlsym(Library(), name);
  if (symbol == nullptr) throw std::runtime_error(std::string("cuDNN lacks ") + name);
  return symbol;
}

#define TOMOSEG_CUDNN(function) reinterpret_cast<decltype(&(function))>(Symbol(#function))

void Check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuDNN: ") + TOMOSEG_CUDNN(cudnnGetErrorString)(status));
  }
}

template <typename Object>
std::shared_ptr<Object> Create(cudnnStatus_t (*create)(Object**),
                               cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  Check(create(&object));
  return {object, destroy};
}

template <typename T>
T* Reserve(DeviceBuffer<T>& buffer, int64_t count) {
  if (buffer.size() < count) buffer = DeviceBuffer<T>(count);
  return buffer.data();
}

/// What the convolutions of one thread share. Its handle uses the default stream, as the executor
/// does.
struct Session {
  static std::shared_ptr<Session> Current() {
    thread_local std::weak_ptr<Session> current;
    std::shared_ptr<Session> session = current.lock();
    if (!session) current = session = std::make_shared<Session>();
    return session;
  }

  std::shared_ptr<cudnnContext> handle =
      Create(TOMOSEG_CUDNN(cudnnCreate), TOMOSEG_CUDNN(cudnnDestroy));
  DeviceBuffer<float> input;
  DeviceBuffer<float> output;
  DeviceBuffer<char> workspace;
};

/// `features` with each channel as a volume of its own.
std::shared_ptr<cudnnTensorStruct> DescribePlanar(Features features) {
  auto tensor = Create(TOMOSEG_CUDNN(cudnnCreateTensorDescriptor),
                       TOMOSEG_CUDNN(cudnnDestroyTensorDescriptor));
  const auto x = static_cast<int>(features.shape[0]);
  const auto y = static_cast<int>(features.shape[1]);
  const auto z = static_cast<int>(features.shape[2]);
  const std::array<int, 5> sizes = {1, features.channels, z, y, x};
  const std::array<int, 5> strides = {features.channels * z * y * x, z * y * x, y * x, x, 1};
  Check(TOMOSEG_CUDNN(cudnnSetTensorNdDescriptor)(tensor.get(), CUDNN_DATA_FLOAT, 5, sizes.data(),
                                                  strides.data()));
  return tensor;
}

void Transpose(const float* from, int64_t rows, int64_t columns, float* to) {
  CudaExecutor().ForEach(rows * columns, [=] __host__ __device__(int64_t i) {
    to[i] = from[i % rows * columns + i / rows];
  });
}

/// Uses planar tensors and implicit GEMM: cuDNN supports that for every 3D convolution, and it
/// repeats exactly.
class CudnnConvolution {
 public:
  explicit CudnnConvolution(const Layer& layer)
      : kernel_(CudaExecutor().Borrow(std::span<const float>(layer.kernel))) {
    const std::array<int, 5> sizes = {layer.out_channels, layer.in_channels, layer.side, layer.side,
                                      layer.side};
    Check(TOMOSEG_CUDNN(cudnnSetFilterNdDescriptor)(filter_.get(), CUDNN_DATA_FLOAT,
                                                    CUDNN_TENSOR_NCHW, 5, sizes.data()));
    const std::array<int, 3> padding = {layer.Padding(), layer.Padding(), layer.Padding()};
    const std::array<int, 3> strides = {layer.stride, layer.stride, layer.stride};
    const std::array<int, 3> dilation = {1, 1, 1};
    Check(TOMOSEG_CUDNN(cudnnSetConvolutionNdDescriptor)(
        operation_.get(), 3, padding.data(), strides.data(), dilation.data(),
        CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    // The default would round to TF32, and results would stray further from the CPU's.
    Check(TOMOSEG_CUDNN(cudnnSetConvolutionMathType)(operation_.get(), CUDNN_FMA_MATH));
  }

  void operator()(Features input, Features output) {
    constexpr auto kAlgorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM;
    const auto input_layout = DescribePlanar(input);
    const auto output_layout = DescribePlanar(output);
    size_t workspace_bytes = 0;
    Check(TOMOSEG_CUDNN(cudnnGetConvolutionForwardWorkspaceSize)(
        session_->handle.get(), input_layout.get(), filter_.get(), operation_.get(),
        output_layout.get(), kAlgorithm, &workspace_bytes));
    char* const workspace = Reserve(session_->workspace, static_cast<int64_t>(workspace_bytes));
    float* const planar_input = Reserve(session_->input, input.Count());
    float* const planar_output = Reserve(session_->output, output.Count());

    Transpose(input.data, input.shape.Count(), input.channels, planar_input);
    const float one = 1, zero = 0;
    Check(TOMOSEG_CUDNN(cudnnConvolutionForward)(
        session_->handle.get(), &one, input_layout.get(), planar_input, filter_.get(),
        kernel_.data(), operation_.get(), kAlgorithm, workspace, workspace_bytes, &zero,
        output_layout.get(), planar_output));
    Transpose(planar_output, output.channels, output.shape.Count(), output.data);
  }

 private:
  std::shared_ptr<Session> session_ = Session::Current();
  DeviceBuffer<float> kernel_;
  std::shared_ptr<cudnnFilterStruct> filter_ = Create(TOMOSEG_CUDNN(cudnnCreateFilterDescriptor),
                                                      TOMOSEG_CUDNN(cudnnDestroyFilterDescriptor));
  std::shared_ptr<cudnnConvolutionStruct> operation_ =
      Create(TOMOSEG_CUDNN(cudnnCreateConvolutionDescriptor),
             TOMOSEG_CUDNN(cudnnDestroyConvolutionDescriptor));
};

}  // namespace

bool CudaNetworkIsAvailable() { return Library() != nullptr; }

std::unique_ptr<Network> MakeCudaNetwork() {
  if (!CudaNetworkIsAvailable()) {
    throw Refusal(Refusal::Kind::kUnsupported, "finding vertebrae on a GPU needs cuDNN, and " +
                                                   LibraryName() + " was not found");
  }
  return std::make_unique<vertebra::Graph<CudaExecutor, CudnnConvolution>>();
}

}  // namespace tomoseg
