#pragma once

// One seeded volume, which is a whole image or a time point of one. Its seeds, its result and all
// that a correction needs lie together in the job's cache, under its time point, or else under 0.

#include "engine/methods/engine.h"
#include "engine/seeds/seeding.h"
#include "server/worker/label_settings.h"

namespace tomoseg {

/// Of the job's window.
void SaveSeeding(const Task& task, int64_t time, const Seeding& seeding);
Seeding LoadSeeding(const Scratch& files);

/// Takes over the result of the earlier job, whose seeds were the same, if `earlier` has all of it.
void AdoptResult(const Task& task, int64_t time, const Scratch& earlier);
/// Whether AdoptResult did.
bool IsAdopted(const Task& task, int64_t time);

/// See MethodNeed.
MemoryNeed SeededVolumeNeed(const v1::SeededSpec& spec, const LabelSettings& settings,
                            const Seeding* seeding);

/// Leaves "labels" in the cache, and "uncertainty" if it is wanted. Returns what belongs in the
/// report.
v1::Report SegmentSeededVolume(Task& task, Engine& engine, const LabelSettings& settings,
                               const VolumeView& image, int64_t time, const Progress& progress);

/// Does pieces of the same for another worker, and ends by throwing Cancelled.
void HelpWithSeededVolume(const Task& task, Engine& engine, const LabelSettings& settings,
                          const VolumeView& image, int64_t time, Team& team);

}  // namespace tomoseg
