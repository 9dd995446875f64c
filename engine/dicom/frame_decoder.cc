#include "engine/dicom/frame_decoder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/error.h"
#include "engine/cpu/executor.h"

namespace tomoseg::dicom {
namespace {

template <typename Sample>
void Rescale(const Samples& samples, const Instance& instance, const Frame& frame,
             std::span<float> values) {
  const PixelFormat& format = instance.format;
  // A codestream too narrow to reach the high bit holds the stored bits alone.
  const int shift =
      samples.precision_bits > format.high_bit ? format.high_bit + 1 - format.bits_stored : 0;
  const int32_t mask = (1 << format.bits_stored) - 1;
  const int32_t sign = format.is_signed ? 1 << (format.bits_stored - 1) : 0;
  const StoredRange padding = instance.padding;
  const std::byte* bytes = samples.bytes.data();
  for (size_t i = 0; i < values.size(); ++i) {
    Sample sample;
    std::memcpy(&sample, bytes + i * sizeof(Sample), sizeof(Sample));
    const int32_t stored = (((sample >> shift) & mask) ^ sign) - sign;
    const auto value = static_cast<float>(frame.Rescale(stored));
    const bool is_padding = stored >= padding.lowest && stored <= padding.highest;
    values[i] = is_padding ? std::numeric_limits<float>::quiet_NaN() : value;
  }
}

bool IsInt16(double value) {
  return value >= INT16_MIN && value <= INT16_MAX && value == static_cast<int16_t>(value);
}

bool FitInt16(std::span<const float> values) {
  return std::ranges::all_of(values,
                             [](float value) { return IsInt16(value) || std::isnan(value); });
}

}  // namespace

bool AlwaysFitsInt16(const FrameRef& frame) {
  const PixelFormat& format = frame.instance->format;
  const int lowest = format.is_signed ? -(1 << (format.bits_stored - 1)) : 0;
  const int highest = lowest + (1 << format.bits_stored) - 1;
  return IsInt16(frame->slope) && IsInt16(frame->Rescale(lowest)) &&
         IsInt16(frame->Rescale(highest));
}

void FrameDecoder::Decode(int64_t index, std::vector<float>& values) {
  const Frame& frame = instance_.frames[index];
  Samples samples;
  try {
    samples = Decompress(ReadStored(index), instance_.format);
  } catch (const Refusal& refusal) {
    const Vec3 at = frame.position_mm;
    throw Refusal(fmt::format("at ({:g}, {:g}, {:g}) mm, {}", at.x, at.y, at.z, refusal.what()));
  }
  values.resize(instance_.format.Count());
  if (samples.sample_bytes == 1) {
    Rescale<uint8_t>(samples, instance_, frame, values);
  } else if (samples.sample_bytes == 2) {
    Rescale<uint16_t>(samples, instance_, frame, values);
  } else {
    Rescale<int32_t>(samples, instance_, frame, values);
  }
}

std::vector<std::byte> FrameDecoder::ReadStored(int64_t index) {
  const std::scoped_lock lock(mutex_);
  if (!file_) {
    auto file = std::make_unique<DicomFile>(instance_.path);
    file->LocateFrames(std::ssize(instance_.frames), instance_.format.FrameBytes());
    file_ = std::move(file);
  }
  return file_->ReadFrame(index);
}

FrameWindow::FrameWindow(std::span<const FrameRef> frames) : frames_(frames) {
  constexpr int64_t kWindowPixels = int64_t{8} << 20;  // 32 slices of a CT.
  constexpr int64_t kFewestFrames = 4;
  constexpr int64_t kMostFrames = 64;
  const int64_t frame_pixels = frames.front().instance->format.Count();
  ring_.resize(std::clamp(kWindowPixels / frame_pixels, kFewestFrames, kMostFrames));
}

void FrameWindow::Advance(int64_t first) {
  const int64_t end = std::min(first + std::ssize(ring_), std::ssize(frames_));
  decltype(decoders_) decoders;
  for (int64_t frame = end_; frame < end; ++frame) {
    const Instance* instance = frames_[frame].instance.get();
    decoders.insert(decoders_.extract(instance));
    decoders.try_emplace(instance, *instance);
  }
  decoders_ = std::move(decoders);
  ParallelRanges(end - end_, [&](int64_t from, int64_t to) {
    for (int64_t frame = end_ + from; frame < end_ + to; ++frame) {
      const auto& [instance, index] = frames_[frame];
      std::vector<float>& values = ring_[frame % ring_.size()];
      decoders_.at(instance.get()).Decode(index, values);
      if (fits_int16_ && !AlwaysFitsInt16(frames_[frame]) && !FitInt16(values)) fits_int16_ = false;
    }
  });
  end_ = end;
}

}  // namespace tomoseg::dicom
