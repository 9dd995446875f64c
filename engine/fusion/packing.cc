#include "engine/fusion/packing.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace tomoseg::fusion {
namespace {

/// The lengths of the arrays that follow.
struct Header {
  int64_t labels;
  int64_t runs;
  int64_t uncertainty;
  int64_t doubts;
};

struct Run {
  Label label;
  uint16_t length;
};

std::vector<Run> RunsOf(const HostBuffer<Label>& labels) {
  std::vector<Run> runs;
  for (const Label* next = labels.begin(); next != labels.end();) {
    const Label label = *next;
    const Label* limit = next + std::min<int64_t>(labels.end() - next, UINT16_MAX);
    const Label* end = std::find_if(next, limit, [&](Label other) { return other != label; });
    runs.push_back({label, static_cast<uint16_t>(end - next)});
    next = end;
  }
  return runs;
}

template <typename T>
void Take(std::span<const std::byte>& bytes, T* values, size_t count) {
  const size_t size = count * sizeof(T);
  if (size > bytes.size()) throw std::runtime_error("a piece from another worker is cut short");
  if (size > 0) std::memcpy(values, bytes.data(), size);
  bytes = bytes.subspan(size);
}

}  // namespace

void Pack(const LabelledPlanes& planes, const ByteSink& sink) {
  const std::vector<Run> runs = RunsOf(planes.labels);
  const Header header{planes.labels.size(), std::ssize(runs), planes.uncertainty.size(),
                      std::ssize(planes.doubts)};
  sink(std::as_bytes(std::span(&header, 1)));
  sink(std::as_bytes(std::span(runs)));
  sink(std::as_bytes(std::span(planes.uncertainty)));
  sink(std::as_bytes(std::span(planes.doubts)));
}

LabelledPlanes Unpack(std::span<const std::byte> bytes) {
  Header header{};
  Take(bytes, &header, 1);
  LabelledPlanes planes{HostBuffer<Label>(header.labels), HostBuffer<float>(header.uncertainty),
                        std::vector<Doubt>(header.doubts)};
  std::vector<Run> runs(header.runs);
  Take(bytes, runs.data(), runs.size());
  Take(bytes, planes.uncertainty.data(), planes.uncertainty.size());
  Take(bytes, planes.doubts.data(), planes.doubts.size());
  Label* next = planes.labels.data();
  for (const Run run : runs) next = std::fill_n(next, run.length, run.label);
  return planes;
}

}  // namespace tomoseg::fusion
