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

/// Of the lane's workers whose GPU, if any, has `gpu_bytes`.
int64_t MostHostBytes(const std::vector<Crew>& crews, Lane lane, int64_t gpu_bytes = 0) {
  int64_t most = 0;
  for (const Crew& crew : crews) {
    if (crew.lane != lane || crew.limit.gpu_bytes < gpu_bytes) continue;
    most = std::max(most, crew.limit.host_bytes);
  }
  return most;
}

}  // namespace

MemoryNeed Max(const MemoryNeed& a, const MemoryNeed& b) {
  return {std::max(a.cpu_bytes, b.cpu_bytes), std::max(a.gpu_host_bytes, b.gpu_host_bytes),
          std::max(a.gpu_bytes, b.gpu_bytes)};
}

void AddNote(v1::Report& report, const std::string& sentence) {
  if (std::ranges::count(report.notes(), sentence) == 0) report.add_notes(sentence);
}

void Task::PlanFor(std::vector<Crew> fleet) {
  crews = std::move(fleet);
  crews.push_back({Lane::kCpu, {capacity.host_bytes}});  // This node's, even if just forgotten.
  for (const Crew& crew : crews) {
    capacity.gpu_bytes = std::max(capacity.gpu_bytes, crew.limit.gpu_bytes);
  }
}

void Task::CheckHostMemory(int64_t bytes, const std::string& role) const {
  if (bytes <= capacity.host_bytes) return;
  if (AnyFits(crews, Lane::kFiles, {bytes})) throw Outgrown{{bytes}};
  RefuseMemory("memory", bytes, std::max(capacity.host_bytes, MostHostBytes(crews, Lane::kFiles)),
               role);
}

Lane Task::Route(const MemoryNeed& estimate) {
  need = {estimate.gpu_host_bytes, estimate.gpu_bytes};
  const bool has_gpu = capacity.gpu_bytes > 0;
  if (spec.device() != v1::DEVICE_CPU && has_gpu && AnyFits(crews, Lane::kCuda, need)) {
    return Lane::kCuda;
  }
  if (spec.device() == v1::DEVICE_CUDA) {
    if (!has_gpu) {
      throw Refusal(Refusal::Kind::kUnsupported, "CUDA was asked for, and the server has no GPU");
    }
    if (need.gpu_bytes > capacity.gpu_bytes) {
      RefuseMemory("GPU memory", need.gpu_bytes, capacity.gpu_bytes);
    }
    RefuseMemory("memory", need.host_bytes, MostHostBytes(crews, Lane::kCuda, need.gpu_bytes));
  }
  need = {estimate.cpu_bytes};
  if (!AnyFits(crews, Lane::kCpu, need)) {
    RefuseMemory("memory", need.host_bytes, MostHostBytes(crews, Lane::kCpu));
  }
  return Lane::kCpu;
}

std::filesystem::path Task::AddOutput(const std::string& role) {
  return outputs[role] = scratch.Path(role + ".output");
}

}  // namespace tomoseg
