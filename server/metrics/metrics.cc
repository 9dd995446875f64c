#include "server/metrics/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <cmath>
#include <map>

namespace tomoseg {
namespace {

using prometheus::BuildCounter;
using prometheus::BuildGauge;
using prometheus::BuildHistogram;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;

const std::map<Event::Type, std::string> kOutcomes = {{Event::Type::kSucceeded, "succeeded"},
                                                      {Event::Type::kRefused, "refused"},
                                                      {Event::Type::kFailed, "failed"},
                                                      {Event::Type::kCancelled, "cancelled"}};

Histogram& ForStage(Family<Histogram>& family, v1::Job::Stage stage) {
  return family.Add(
      {{"stage", NameOf(stage)}},
      Histogram::BucketBoundaries{0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000});
}

}  // namespace

struct Metrics::Families {
  template <typename T>
  Family<T>& Define(prometheus::detail::Builder<T> builder, const std::string& name,
                    const std::string& help) {
    return builder.Name("tomoseg_" + name).Help(help).Register(registry);
  }

  prometheus::Registry registry;
  Family<Gauge>& queue_depth = Define(BuildGauge(), "queue_depth", "Jobs waiting for a worker");
  Family<Gauge>& oldest = Define(BuildGauge(), "queue_oldest_seconds", "The longest wait so far");
  Family<Gauge>& running = Define(BuildGauge(), "running_jobs", "Jobs that a worker has");
  Family<Gauge>& workers = Define(BuildGauge(), "workers", "Workers that are ready or busy");
  Family<Histogram>& wait =
      Define(BuildHistogram(), "queue_wait_seconds", "Time in the queue before a stage");
  Family<Histogram>& stage = Define(BuildHistogram(), "stage_seconds", "Time at work in a stage");
  Family<Counter>& jobs = Define(BuildCounter(), "jobs_total", "Jobs that have ended");
  Counter& retries =
      Define(BuildCounter(), "job_retries_total", "Jobs queued again after losing a worker")
          .Add({});
  Counter& restarts = Define(BuildCounter(), "worker_restarts_total", "Workers lost").Add({});
  Counter& uploaded = Define(BuildCounter(), "uploaded_bytes_total", "File bytes received").Add({});
  Counter& downloaded = Define(BuildCounter(), "downloaded_bytes_total", "File bytes sent").Add({});
  Family<Gauge>& gpu_used = Define(BuildGauge(), "gpu_memory_used_bytes", "GPU memory in use");
  Family<Gauge>& gpu_size = Define(BuildGauge(), "gpu_memory_bytes", "GPU memory installed");
  Gauge& database_up = Define(BuildGauge(), "database_up", "1 if it answers").Add({});
  Gauge& ready = Define(BuildGauge(), "ready", "1 if /readyz succeeds").Add({});
  Gauge& free_disk = Define(BuildGauge(), "disk_free_bytes", "Free on the data's disk").Add({});
  Family<Counter>& denied = Define(BuildCounter(), "calls_denied_total", "Calls turned away");
  Gauge& streams = Define(BuildGauge(), "open_streams", "Streaming calls under way").Add({});
  Family<Gauge>& expiry =
      Define(BuildGauge(), "tls_certificate_expiry_timestamp_seconds", "When the API's ends");

  Family<Counter>& callers = Define(BuildCounter(), "pacs_callers_total", "DICOM connections in");
  Family<Counter>& instances =
      Define(BuildCounter(), "pacs_instances_total", "C-STORE requests in");
  Family<Counter>& series = Define(BuildCounter(), "pacs_series_total", "Series that went quiet");
  Family<Counter>& tries = Define(BuildCounter(), "pacs_delivery_tries_total", "Tries to deliver");
  const std::map<PacsCount, Counter*> pacs_counts = {
      {PacsCount::kCallerAccepted, &callers.Add({{"outcome", "accepted"}})},
      {PacsCount::kCallerRejected, &callers.Add({{"outcome", "rejected"}})},
      {PacsCount::kInstanceStored, &instances.Add({{"outcome", "stored"}})},
      {PacsCount::kInstanceResent, &instances.Add({{"outcome", "resent"}})},
      {PacsCount::kInstanceIgnored, &instances.Add({{"outcome", "ignored"}})},
      {PacsCount::kInstanceRefused, &instances.Add({{"outcome", "refused"}})},
      {PacsCount::kSeriesChosen, &series.Add({{"outcome", "chosen"}})},
      {PacsCount::kSeriesIgnored, &series.Add({{"outcome", "ignored"}})},
      {PacsCount::kDeliverySucceeded, &tries.Add({{"outcome", "succeeded"}})},
      {PacsCount::kDeliveryFailed, &tries.Add({{"outcome", "failed"}})}};
  Gauge& arriving = Define(BuildGauge(), "pacs_series_arriving", "Series not yet quiet").Add({});
  Family<Gauge>& deliveries = Define(BuildGauge(), "pacs_deliveries", "Ended jobs not delivered");
  Family<Gauge>& delay =
      Define(BuildGauge(), "pacs_delivery_delay_seconds", "The longest wait for delivery");
};

Metrics::Metrics(const std::vector<int64_t>& gpu_memory_bytes)
    : families_(std::make_unique<Families>()) {
  // Series exist from the start, so that rates see their first rise.
  for (const auto& [type, outcome] : kOutcomes) families_->jobs.Add({{"outcome", outcome}});
  for (const char* cause : Denial::kNames) families_->denied.Add({{"cause", cause}});
  for (const auto stage : {v1::Job::STAGE_DECODE, v1::Job::STAGE_SEGMENT, v1::Job::STAGE_ENCODE,
                           v1::Job::STAGE_FETCH}) {
    ForStage(families_->wait, stage);
    ForStage(families_->stage, stage);
  }
  for (size_t gpu = 0; gpu < gpu_memory_bytes.size(); ++gpu) {
    families_->gpu_size.Add({{"gpu", std::to_string(gpu)}}).Set(gpu_memory_bytes[gpu]);
  }
}

Metrics::~Metrics() = default;

void Metrics::Record(const Event& event) {
  switch (event.type) {
    case Event::Type::kStageStarted:
      return ForStage(families_->wait, event.stage).Observe(event.value);
    case Event::Type::kStageEnded:
      return ForStage(families_->stage, event.stage).Observe(event.value);
    case Event::Type::kRequeued:
      return families_->retries.Increment();
    case Event::Type::kWorkerLost:
      return families_->restarts.Increment();
    case Event::Type::kGpuMemory:
      return families_->gpu_used.Add({{"gpu", std::to_string(event.gpu)}}).Set(event.value);
    case Event::Type::kPacsCount:
      return families_->pacs_counts.at(static_cast<PacsCount>(event.value))->Increment();
    default:
      if (const auto outcome = kOutcomes.find(event.type); outcome != kOutcomes.end()) {
        families_->jobs.Add({{"outcome", outcome->second}}).Increment();
      }
  }
}

void Metrics::CountUploaded(int64_t bytes) { families_->uploaded.Increment(bytes); }
void Metrics::CountDownloaded(int64_t bytes) { families_->downloaded.Increment(bytes); }

void Metrics::Count(const Denial& denial) {
  families_->denied.Add({{"cause", denial.name()}}).Increment();
}

void Metrics::Set(Lane lane, const LaneLoad& load) {
  families_->queue_depth.Add({{"lane", NameOf(lane)}}).Set(load.queued_jobs);
  families_->oldest.Add({{"lane", NameOf(lane)}}).Set(load.longest_wait_s);
  families_->running.Add({{"lane", NameOf(lane)}}).Set(load.running_jobs);
  families_->workers.Add({{"lane", NameOf(lane)}}).Set(load.ready_workers);
}

void Metrics::Set(PacsLoad load) {
  families_->arriving.Set(load.arriving_series);
  // A peer that has left the configuration goes back to zero when its deliveries are gone.
  for (const prometheus::MetricFamily& family : families_->delay.Collect()) {
    for (const auto& metric : family.metric) load.backlogs.try_emplace(metric.label.at(0).value);
  }
  for (const auto& [peer, backlog] : load.backlogs) {
    families_->deliveries.Add({{"peer", peer}, {"state", "pending"}}).Set(backlog.pending);
    families_->deliveries.Add({{"peer", peer}, {"state", "failed"}}).Set(backlog.failed);
    families_->delay.Add({{"peer", peer}}).Set(backlog.delay_s);
  }
}

void Metrics::SetFreeDisk(int64_t bytes) { families_->free_disk.Set(bytes); }
void Metrics::SetOpenStreams(int streams) { families_->streams.Set(streams); }
void Metrics::SetCertificateExpiry(double time) { families_->expiry.Add({}).Set(time); }

void Metrics::SetHealth(bool reaches_database, bool is_ready) {
  families_->database_up.Set(reaches_database ? 1 : 0);
  families_->ready.Set(is_ready ? 1 : 0);
  if (reaches_database) return;
  // Scalers and alerts take the largest value of any node, which a stale one could be for ever.
  for (Family<Gauge>* family : {&families_->queue_depth, &families_->oldest, &families_->running}) {
    for (const Lane lane : kLanes) family->Add({{"lane", NameOf(lane)}}).Set(NAN);
  }
}

std::string Metrics::Text() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace tomoseg
