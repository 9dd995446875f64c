#pragma once

// What the API and the DICOM gateway share about jobs whose series come from a peer.

#include <map>
#include <string>

#include "server/store/store.h"
#include "tomoseg/v1/job.pb.h"

namespace tomoseg {

// Statements spell this state as a number, for the sake of a partial index.
static_assert(v1::Delivery::STATE_PENDING == 1);

/// For each peer that can be fetched from, the peer that its results go to.
using PacsRoutes = std::map<std::string, std::string>;

struct PacsOrigin {
  std::string peer;
  std::string series_uid;
  /// The peer that the results go to, or empty.
  std::string destination;
  /// Whether the peer sent the series unasked.
  bool is_pushed = false;
  std::string replaces_job;
};

/// The spec with the outputs that a peer is sent. Throws a Refusal for a bad `spec.pacs()`.
v1::JobSpec WithPacsDefaults(v1::JobSpec spec, const PacsRoutes& routes);

/// Sets `job.pacs()`, if the job has an origin.
void DescribePacs(Database& database, v1::Job& job);

// These run within a transaction.

void InsertPacsOrigin(Database& database, const std::string& job_id, const PacsOrigin& origin);
void SetStudy(Database& database, const std::string& job_id, const v1::Study& study);
/// Takes the job's series with it, unless a later job has that or is about to.
void RemovePacsOrigin(Store& store, const std::string& job_id);
/// Takes the instances that no job uses with it.
void RemoveSeries(Store& store, const std::string& series_id);

}  // namespace tomoseg
