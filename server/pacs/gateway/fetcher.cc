#include "server/pacs/gateway/fetcher.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <chrono>
#include <thread>

#include "base/error.h"
#include "base/sleep.h"
#include "engine/core/progress.h"
#include "server/jobs/errors.h"
#include "server/jobs/spec.h"
#include "server/pacs/gateway/retrieval.h"
#include "server/pacs/outbox.h"

namespace tomoseg::pacs {
namespace {

/// Few, because a caller is waiting and can ask again.
constexpr int kTries = 3;
constexpr std::chrono::milliseconds kRenewalPeriod(500);

void CheckWhole(const RetrievalOutcome& outcome, const Contents& contents) {
  if (contents.holes > 0) {
    throw Refusal(fmt::format("{} of the series' images could not be received: {}", contents.holes,
                              contents.refusal));
  }
  if (outcome.status == STATUS_MOVE_Refused_MoveDestinationUnknown) {
    throw Refusal(Refusal::Kind::kUnsupported,
                  "the peer does not know our AE title as a destination for C-MOVE");
  }
  const int64_t held = std::ssize(contents.digests);
  if (!DICOM_SUCCESS_STATUS(outcome.status) || outcome.failed > 0 || held < outcome.sent) {
    throw PeerError(
        fmt::format("it counts {} images as sent and {} as failed (status {:04X}), and {} came",
                    outcome.sent, outcome.failed, outcome.status, held));
  }
  if (held == 0) throw Refusal(Refusal::Kind::kNotFound, "the peer has no such series");
  if (held > kMaxInputFiles) {
    throw Refusal(Refusal::Kind::kTooLarge,
                  fmt::format("the series has more than {} images", kMaxInputFiles));
  }
}

}  // namespace

Fetcher::Fetcher(Store& store, const Settings& settings, Receiver& receiver, Disk disk,
                 std::string worker, double lease_s, const EventSink& sink)
    : settings_(settings),
      receiver_(receiver),
      disk_(std::move(disk)),
      worker_(std::move(worker)),
      queue_(store, {.lease_s = lease_s}, sink),
      inbox_(store) {}

void Fetcher::Run() {
  while (const std::optional<Lease> lease = queue_.Claim(Lane::kPacs, worker_)) Work(*lease);
}

void Fetcher::Work(const Lease& lease) {
  std::atomic<double> progress = 0;
  std::stop_source lease_ended;
  const std::jthread heartbeat([&](const std::stop_token& stop) {
    while (SleepUnlessStopped(stop, kRenewalPeriod)) {
      try {
        if (!queue_.Renew(lease, progress)) lease_ended.request_stop();
      } catch (const std::exception& error) {
        spdlog::error("renewing the lease of job {}: {}", lease.job_id, error.what());
      }
    }
  });
  try {
    const Contents contents = Fetch(lease, lease_ended.get_token(), progress);
    queue_.NoteStudy(lease, contents.study);
    queue_.Supply(lease, contents.digests);
  } catch (const Cancelled&) {
    spdlog::info("job {} is no longer fetched", lease.job_id);
  } catch (const std::exception& error) {
    queue_.Fail(lease, ToError(error));
  }
  inbox_.CloseFetch(lease.job_id);
}

Contents Fetcher::Fetch(const Lease& lease, const std::stop_token& stop,
                        std::atomic<double>& progress) {
  const auto peer = settings_.peers.find(lease.spec.pacs().peer());
  if (peer == settings_.peers.end() || peer->second.retrieval == Peer::Retrieval::kNone) {
    throw Refusal(Refusal::Kind::kNotFound, "the peer is no longer configured for fetching");
  }
  for (int tries = 1;; ++tries) {
    try {
      return FetchOnce(lease, peer->second, stop, progress);
    } catch (const PeerError& error) {
      const std::string problem =
          fmt::format("cannot fetch from {}: {}", peer->first, error.what());
      spdlog::warn("job {}, try {}: {}", lease.job_id, tries, problem);
      if (tries == kTries) throw PeerError(problem);
    }
    const std::chrono::milliseconds pause(
        std::llround(1000 * BackOffS(settings_.first_retry_s, tries)));
    if (!SleepUnlessStopped(stop, pause)) throw Cancelled();
  }
}

Contents Fetcher::FetchOnce(const Lease& lease, const Peer& peer, const std::stop_token& stop,
                            std::atomic<double>& progress) {
  disk_.CheckRoom(0);
  const v1::PacsSource& source = lease.spec.pacs();
  Retrieval retrieval(settings_, peer, stop);
  const std::string study_uid =
      source.study_uid().empty() ? retrieval.FindStudy(source.series_uid()) : source.study_uid();
  const std::string series_id = inbox_.OpenFetch(lease.owner, lease.job_id, source);
  const RetrievalOutcome outcome =
      retrieval.Retrieve(study_uid, source.series_uid(), receiver_, progress);
  Contents contents = inbox_.ContentsOf(series_id);
  if (contents.holes > 0) disk_.CheckRoom(0);
  CheckWhole(outcome, contents);
  return contents;
}

}  // namespace tomoseg::pacs
