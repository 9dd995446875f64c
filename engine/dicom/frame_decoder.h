#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/instance.h"

namespace tomoseg::dicom {

/// Whether the header alone proves that int16 can hold the frame's rescaled values.
bool AlwaysFitsInt16(const FrameRef& frame);

/// Decodes the frames of one instance, which must outlive it. Thread-safe.
class FrameDecoder {
 public:
  explicit FrameDecoder(const Instance& instance) : instance_(instance) {}

  /// Sets `values` to the frame's rescaled values, with NaN for padding. Refuses a damaged frame.
  void Decode(int64_t index, std::vector<float>& values);

 private:
  std::vector<std::byte> ReadStored(int64_t index);

  const Instance& instance_;
  std::mutex mutex_;
  std::unique_ptr<DicomFile> file_;
};

/// A few consecutive frames of a list, decoded in parallel as the window moves along it.
class FrameWindow {
 public:
  /// `frames` must be of one size, and outlive the window.
  explicit FrameWindow(std::span<const FrameRef> frames);

  /// The frame after the last that has been decoded.
  int64_t end() const { return end_; }
  /// Gives up the frames before `first`, which is `end()` or just before it, and decodes more.
  void Advance(int64_t first);
  /// As FrameDecoder gives them.
  std::span<const float> operator[](int64_t frame) const { return ring_[frame % ring_.size()]; }
  /// Whether int16 can hold every pixel that has been decoded so far.
  bool fits_int16() const { return fits_int16_; }

 private:
  std::span<const FrameRef> frames_;
  std::vector<std::vector<float>> ring_;
  int64_t end_ = 0;
  std::atomic<bool> fits_int16_ = true;
  /// Those of the last advance, so that a multi-frame file is not parsed again for the next.
  std::map<const Instance*, FrameDecoder> decoders_;
};

}  // namespace tomoseg::dicom
