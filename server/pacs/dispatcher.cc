#include "server/pacs/dispatcher.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <ranges>

#include "base/error.h"
#include "server/jobs/errors.h"
#include "server/jobs/job_table.h"
#include "server/jobs/pacs_count.h"
#include "server/jobs/spec.h"

namespace tomoseg::pacs {
namespace {

constexpr double kPauseAfterErrorS = 5;

/// Why a series is not worth segmenting, if so.
std::optional<v1::Error> FaultOf(const Contents& contents) {
  if (contents.holes > 0) {
    return ToError(
        Refusal(fmt::format("{} of its images could not be received ({}): send the series again",
                            contents.holes, contents.refusal)));
  }
  if (std::ssize(contents.digests) > kMaxInputFiles) {
    return ToError(Refusal(Refusal::Kind::kTooLarge,
                           fmt::format("it has more than {} images", kMaxInputFiles)));
  }
  return std::nullopt;
}

}  // namespace

// No peer could send while the gateway was down, so that time does not count as quiet.
Dispatcher::Dispatcher(Store& store, Jobs& jobs, const Settings& settings, EventSink sink,
                       double now)
    : store_(store),
      jobs_(jobs),
      settings_(settings),
      sink_(std::move(sink)),
      inbox_(store),
      outbox_(store, settings.first_retry_s),
      resume_at_(now + settings.quiet_s) {}

void Dispatcher::Run(double now) {
  if (now < resume_at_) return;
  for (const ChangedSeries& series : inbox_.QuietSince(now - settings_.quiet_s)) {
    try {
      Dispatch(series);
    } catch (const std::exception& error) {
      spdlog::warn("a series from {} has to wait: {}", series.peer, error.what());
      resume_at_ = now + kPauseAfterErrorS;
    }
  }
}

void Dispatcher::Dispatch(const ChangedSeries& series) {
  const Contents contents = inbox_.ContentsOf(series.id);
  // A series that was chosen once stays so, or its partial result would be the last word.
  const std::string objection = contents.digests.empty() ? "all of it was refused"
                                : series.job.empty() ? WhyIgnored(settings_.rules, contents.traits)
                                                     : "";
  if (!objection.empty()) {
    inbox_.Settle(series, series.job);
    spdlog::info("a series of {} slices from {} is ignored: {}", contents.traits.slices,
                 series.peer, objection);
    return sink_(Counted(PacsCount::kSeriesIgnored));
  }

  if (!series.job.empty()) Withdraw(series);
  const std::optional<v1::Error> fault = FaultOf(contents);
  const v1::Job job =
      jobs_.Create(series.owner, SpecOf(series, contents), {}, [&](const std::string& id) {
        InsertPacsOrigin(store_.database(), id,
                         {series.peer, series.series_uid, series.destination, true, series.job});
        SetStudy(store_.database(), id, contents.study);
        inbox_.Settle(series, id);
        if (fault) EndJob(store_, [](const Event& /*uncommitted*/) {}, id, &*fault);
      });
  store_.audit().Record({.who = AuditEntry::Peer(series.peer),
                         .action = "create",
                         .job = job.id(),
                         .blobs = contents.digests});
  spdlog::info("job {} is for a series of {} slices from {}", job.id(), contents.traits.slices,
               series.peer);
  sink_(Counted(PacsCount::kSeriesChosen));
  if (fault) sink_(Event::About(job.id(), Event::Type::kRefused));
}

void Dispatcher::Withdraw(const ChangedSeries& series) {
  outbox_.End(series.job, v1::Delivery::STATE_WITHDRAWN);
  EndJob(store_, sink_, series.job);
}

v1::JobSpec Dispatcher::SpecOf(const ChangedSeries& series, const Contents& contents) {
  v1::JobSpec spec;
  spec.mutable_vertebrae();
  spec.set_format(v1::FORMAT_DICOM);
  v1::DicomResults& results = *spec.mutable_dicom_results();
  results.set_measurements(true);
  results.set_picture(true);
  for (v1::DicomObject& object : outbox_.Standing(series.destination, series.series_uid)) {
    *results.add_replaces() = std::move(object);
  }
  for (const std::string& digest : contents.digests | std::views::take(kMaxInputFiles)) {
    v1::Input& input = *spec.add_inputs();
    input.set_role("image");
    input.set_digest(digest);
  }
  return spec;
}

}  // namespace tomoseg::pacs
