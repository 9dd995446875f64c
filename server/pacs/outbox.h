#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/jobs/pacs_count.h"
#include "server/store/store.h"
#include "tomoseg/v1/job.pb.h"

namespace tomoseg::pacs {

/// One try at delivering a job that has ended.
struct Parcel {
  std::string job_id;
  std::string owner;
  /// With this one.
  int tries = 0;
  v1::Job::State state = v1::Job::STATE_UNSPECIFIED;
  v1::Error error;
  v1::JobSpec spec;
  /// Its results or its notice. Empty until a job without results has been given a notice.
  std::vector<v1::DicomObject> objects;
};

struct OutgoingFile {
  v1::DicomObject object;
  std::filesystem::path path;
};

/// The pause after so many failed tries. It doubles up to five minutes.
double BackOffS(double first_s, int tries);

/// The deliveries of jobs to peers. Thread-safe.
class Outbox {
 public:
  Outbox(Store& store, double first_retry_s) : store_(store), first_retry_s_(first_retry_s) {}

  /// The next that is due. It is put off at once, so that a try that crashes counts as failed. One
  /// whose series is growing again waits, since it is about to be replaced.
  std::optional<Parcel> Claim(const std::string& destination, double now = Now());
  /// Makes the file an output of the job, so that every try sends the same object.
  void AddNotice(Parcel& parcel, const v1::DicomObject& notice, const SealedFile& file);
  /// The objects that the destination has not acknowledged.
  std::vector<OutgoingFile> Unsent(const Parcel& parcel);
  /// Comes before anything is sent. False if the delivery is no longer pending.
  bool Offer(const Parcel& parcel);
  void Acknowledge(const Parcel& parcel, const v1::DicomObject& object);
  void PutOff(const Parcel& parcel, const std::string& error, double now = Now());
  /// Does nothing unless the delivery is pending.
  void End(const std::string& job_id, v1::Delivery::State state, const std::string& error = {});

  /// What a new result for a pushed series has to name as replaced: the last objects that the
  /// destination has, and any later ones that it may have.
  std::vector<v1::DicomObject> Standing(const std::string& destination,
                                        const std::string& series_uid);

  /// Fails the pending deliveries of the jobs that ended before `time`, and returns those jobs.
  std::vector<std::string> GiveUp(double time);
  std::map<std::string, Backlog> Backlogs(double now = Now());

 private:
  v1::Report ReportOf(const std::string& job_id);

  Store& store_;
  double first_retry_s_;
};

}  // namespace tomoseg::pacs
