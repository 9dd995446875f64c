#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/dicom/instance.h"
#include "engine/dicom/skipped.h"

namespace tomoseg::dicom {

/// The images of one series, without its localizers and resent instances.
struct Series {
  /// Empty only if there is a fault.
  std::vector<FrameRef> frames;
  /// One of its files, for what they all share.
  std::shared_ptr<const Instance> first;
  /// If not empty, why no volume made from `frames` could be trusted.
  std::string fault;

  /// All frames, or those of one acquisition.
  std::vector<FrameRef> FramesOf(std::optional<int> acquisition) const;
};

/// An upload's files, each either in a series or skipped.
struct Catalogue {
  std::vector<Series> series;
  std::vector<SkippedFile> skipped;
  /// Those of the skipped files that are SEGs, without resent ones.
  std::vector<Instance> segmentations;
  /// If not empty, why no series can be trusted to be whole.
  std::string fault;
};

/// Sorts files into series. Decodes the instances that come twice, to see that they are the same.
Catalogue SortIntoSeries(std::vector<Instance> instances);

}  // namespace tomoseg::dicom
