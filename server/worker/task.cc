#include "server/worker/task.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace tomoseg {
namespace {

[[noreturn]] void RefuseMemory(const char* kind, int64_t need, int64_t have,
                               const std::string& role = "image") {
  throw Refusal(Refusal::Kind::kTooLarge,
                fmt::format("segmenting it needs {:.3g} GB of {}, and the server allows {:.3g} GB",
                            need / 1e9, kind, have / 1e9),
                role);
}

}  // namespace

MemoryNeed Max(const MemoryNeed& a, const MemoryNeed& b) {
  return {std::max(a.cpu_bytes, b.cpu_bytes), std::max(a.gpu_host_bytes, b.gpu_host_bytes),
          std::max(a.gpu_bytes, b.gpu_bytes)};
}

void AddNote(v1::Report& report, const std::string& sentence) {
  if (std::ranges::count(report.notes(), sentence) == 0) report.add_notes(sentence);
}

void Task::CheckHostMemory(int64_t bytes, const std::string& role) const {
  if (bytes > capacity.host_bytes) RefuseMemory("memory", bytes, capacity.host_bytes, role);
}

Lane Task::Route(const MemoryNeed& need) const {
  const bool fits_gpu =
      need.gpu_bytes <= capacity.gpu_bytes && need.gpu_host_bytes <= capacity.host_bytes;
  if (spec.device() != v1::DEVICE_CPU && capacity.gpu_bytes > 0 && fits_gpu) return Lane::kCuda;
  if (spec.device() == v1::DEVICE_CUDA) {
    if (capacity.gpu_bytes == 0) {
      throw Refusal(Refusal::Kind::kUnsupported, "CUDA was asked for, and the server has no GPU");
    }
    if (need.gpu_bytes > capacity.gpu_bytes) {
      RefuseMemory("GPU memory", need.gpu_bytes, capacity.gpu_bytes);
    }
    RefuseMemory("memory", need.gpu_host_bytes, capacity.host_bytes);
  }
  CheckHostMemory(need.cpu_bytes, "image");
  return Lane::kCpu;
}

std::filesystem::path Task::AddOutput(const std::string& role) {
  return outputs[role] = scratch.Path(role + ".output");
}

}  // namespace tomoseg
