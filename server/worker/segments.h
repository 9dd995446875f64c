#pragma once

// A job's labels and method in DICOM's terms.

#include <vector>

#include "engine/dicom/segment.h"
#include "server/worker/task.h"

namespace tomoseg {

/// Its name says whether it is doubtful or of unknown level, since many viewers show nothing else.
Segment SegmentOf(const v1::VertebraFacts& vertebra);

/// One for each vertebra of the report, or else for each label of the report or its legend, with
/// new tracking UIDs. Labels that came as a SEG also keep its codes. An empty result has one
/// segment, which says so.
std::vector<Segment> SegmentsOf(const Task& task);

Algorithm AlgorithmOf(const Task& task);

}  // namespace tomoseg
