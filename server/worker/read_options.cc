#include "server/worker/read_options.h"

#include <algorithm>
#include <climits>

#include "server/jobs/readings.h"

namespace tomoseg {
namespace {

template <typename Field>
std::vector<typename Field::value_type> ToVector(const Field& field) {
  return {field.begin(), field.end()};
}

}  // namespace

ReadOptions ReadOptionsOf(const v1::JobSpec& spec, const std::string& role) {
  const v1::Reading& reading = ReadingOf(spec, role);
  ReadOptions options{.dataset = reading.dataset(), .segments = ToVector(reading.segments())};
  if (reading.has_channel()) options.channel = std::min<uint32_t>(reading.channel(), INT_MAX);
  if (const v1::RawLayout& raw = reading.raw(); reading.has_raw()) {
    options.raw = {.size = {raw.size().begin(), raw.size().end()},
                   .type = VoxelTypeNamed(raw.voxel_type()),
                   .big_endian = raw.big_endian(),
                   .header_bytes = static_cast<int64_t>(raw.header_bytes()),
                   .channels = std::max(static_cast<int>(raw.channels()), 1)};
  }
  if (const v1::Placement& placement = reading.placement(); reading.has_placement()) {
    options.placement = {ToVector(placement.spacing_mm()), ToVector(placement.origin_mm()),
                         ToVector(placement.directions()), placement.time_step_s()};
  }
  return options;
}

}  // namespace tomoseg
