#pragma once

// Each kind of job, as the stages that it goes through.

#include "engine/methods/engine.h"
#include "server/worker/task.h"

namespace tomoseg {

/// A kind that only reads and writes files does all in one stage.
void Convert(Task& task);
void Inspect(Task& task);
void MakeExample(Task& task);

/// A kind that segments has three stages, which run in different processes.
struct Segmentation {
  /// Checks the inputs, leaves the image in the scratch folder, and says where to segment it.
  Lane (*decode)(Task& task);
  /// Leaves its result there.
  void (*segment)(Task& task, Engine& engine);
  /// Writes the outputs.
  void (*encode)(Task& task);
};

extern const Segmentation kSeeded;
extern const Segmentation kRefine;
extern const Segmentation kTrack;
extern const Segmentation kVertebrae;

/// Does pieces of one time point of a seeded job that another worker segments.
void HelpWithSeeded(const Task& task, Engine& engine, int64_t time, Team& team);

}  // namespace tomoseg
