#include "server/jobs/correction.h"

#include <fmt/format.h>

#include "base/error.h"
#include "server/jobs/job_table.h"
#include "server/jobs/spec.h"

namespace tomoseg {
namespace {

void CheckCorrectable(const v1::JobSpec& earlier, v1::Job::State state) {
  const auto refuse = [](const std::string& why) {
    throw Refusal(Refusal::Kind::kUnsupported, "the job cannot be corrected: " + why);
  };
  if (!earlier.has_seeded()) {
    refuse(fmt::format("it is a {} job, and only seeded ones have seeds", KindOf(earlier)));
  }
  if (state == v1::Job::STATE_FAILED) refuse("it failed");
  if (state == v1::Job::STATE_CANCELLED) refuse("it was cancelled");
  if (state != v1::Job::STATE_SUCCEEDED) refuse("it has not ended yet");
}

v1::SeededSpec Settings(v1::SeededSpec settings, const v1::Parameters& used,
                        const v1::CorrectSpec& changes) {
  // Chosen anew from other seeds, these would change every walk.
  if (settings.method() == v1::SeededSpec::METHOD_WALKS) {
    settings.set_walks(used.walks());
    settings.set_steps(used.steps());
  }
  settings.set_uncertainty(changes.uncertainty());
  if (changes.has_seeds_as()) settings.set_seeds_as(changes.seeds_as());
  if (!changes.axes().empty() || changes.seeds_as() == v1::SeededSpec::SEEDS_AS_SCRIBBLES) {
    *settings.mutable_axes() = changes.axes();
  }
  if (!changes.background_slices().empty()) {
    *settings.mutable_background_slices() = changes.background_slices();
  }
  if (changes.has_time_point()) settings.set_time_point(changes.time_point());
  return settings;
}

}  // namespace

v1::JobSpec ResolveCorrection(Database& database, const std::string& owner,
                              const v1::JobSpec& request) {
  const auto rows = database.Query(
      "SELECT state, spec, report FROM jobs JOIN job_documents ON job = id "
      "WHERE id = ?1 AND owner = ?2",
      {request.correct().job(), owner});
  if (rows.empty()) throw Refusal(Refusal::Kind::kNotFound, "there is no such job to correct");
  const auto earlier = Parsed<v1::JobSpec>(rows[0][1]);
  CheckCorrectable(earlier, rows[0][0].Int<v1::Job::State>());

  v1::JobSpec spec = request;
  *spec.mutable_seeded() =
      Settings(earlier.seeded(), Parsed<v1::Report>(rows[0][2]).parameters(), request.correct());
  for (const v1::Input& input : earlier.inputs()) {
    if (input.role() == "image") *spec.add_inputs() = input;
  }
  for (const v1::Reading& reading : earlier.readings()) {
    if (reading.role() == "image") *spec.add_readings() = reading;
  }
  // The choice of segments concerns the seeds, and all the rest the image.
  *spec.mutable_dicom() = earlier.dicom();
  *spec.mutable_dicom()->mutable_segments() = request.dicom().segments();
  return spec;
}

}  // namespace tomoseg
