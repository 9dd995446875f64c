#include "server/pacs/gateway/receiver.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/uid.h"
#include "server/pacs/gateway/header.h"

namespace tomoseg::pacs {

Receiver::Receiver(Store& store, const Settings& settings, Disk disk, int64_t max_file_bytes,
                   EventSink sink)
    : store_(store),
      settings_(settings),
      disk_(std::move(disk)),
      max_file_bytes_(max_file_bytes),
      sink_(std::move(sink)),
      inbox_(store) {}

void Receiver::Answer(Association& association, const Message& request, const Peer& peer,
                      bool is_retrieved) {
  const T_DIMSE_C_StoreRQ& store = request.msg.CStoreRQ;
  if (store.DataSetType == DIMSE_DATASET_NULL) throw PeerError("a C-STORE has no dataset");
  IncomingFile file(association, request, store_.blobs(), disk_, max_file_bytes_);
  Verdict verdict{};
  try {
    verdict = Take(file, peer, is_retrieved ? Origin::kOurRetrieval : OriginOf(store));
  } catch (const std::exception& error) {
    spdlog::error("storing an instance: {}", error.what());
    verdict = {PacsCount::kInstanceRefused, STATUS_STORE_Refused_OutOfResources,
               "the server cannot store it"};
  }
  sink_(Counted(verdict.outcome));

  std::optional<DcmDataset> detail;
  if (verdict.status != STATUS_Success) {
    constexpr size_t kLongestComment = 64;
    spdlog::warn("an instance from {} is refused: {}", peer.name, verdict.cause);
    detail.emplace().putAndInsertString(DCM_ErrorComment,
                                        verdict.cause.substr(0, kLongestComment).c_str());
  }
  T_DIMSE_C_StoreRSP response{.DimseStatus = verdict.status};
  Check(DIMSE_sendStoreResponse(association.get(), request.context, &store, &response,
                                detail ? &*detail : nullptr));
}

Receiver::Origin Receiver::OriginOf(const T_DIMSE_C_StoreRQ& request) const {
  if ((request.opts & O_STORE_MOVEORIGINATORAETITLE) == 0) return Origin::kUnstated;
  return request.MoveOriginatorApplicationEntityTitle == settings_.ae_title ? Origin::kOurRetrieval
                                                                            : Origin::kSomeMove;
}

Receiver::Verdict Receiver::Take(IncomingFile& file, const Peer& peer, Origin origin) {
  using enum PacsCount;
  Header header = ReadHeader(file.path());
  Arrival& arrival = header.arrival;
  const bool is_placed = IsUid(arrival.sop_instance_uid) && IsUid(arrival.series_uid);
  // A peer may push a series while it is fetched, and not every peer marks what it moves. An
  // instance that could be either goes both ways, so that neither lacks it.
  const bool may_be_fetched =
      origin == Origin::kOurRetrieval || peer.retrieval == Peer::Retrieval::kMove;
  const bool is_fetched = may_be_fetched && inbox_.IsBeingFetched(peer.name, arrival.series_uid);
  const bool is_pushed = peer.may_push && (origin == Origin::kUnstated ||
                                           (origin == Origin::kSomeMove && !is_fetched));
  if (!is_fetched && !is_pushed) {
    return {kInstanceRefused, STATUS_STORE_Refused_NotAuthorized, "its series was not asked for"};
  }
  const std::string& modality = arrival.traits.modality;
  const bool may_meet_a_rule =
      !header.is_no_slice &&
      (modality.empty() || std::ranges::count(settings_.rules, modality, &Rule::modality) > 0);
  if (!is_fetched && !may_meet_a_rule) return {kInstanceIgnored};

  Verdict verdict{kInstanceStored};
  if (!file.shortage().empty()) {
    verdict = {kInstanceRefused, STATUS_STORE_Refused_OutOfResources, file.shortage()};
  } else if (!header.is_whole) {
    verdict = {kInstanceRefused, STATUS_STORE_Error_CannotUnderstand,
               "an image is damaged or cut short"};
  } else if (!is_placed || !IsUid(arrival.study.uid())) {
    verdict = {kInstanceRefused, STATUS_STORE_Error_DataSetDoesNotMatchSOPClass,
               "an image has no valid study, series or instance UID"};
  } else {
    arrival.file = file.Seal();
  }
  arrival.refusal = verdict.cause;
  if (!is_placed) return verdict;
  if (is_fetched) inbox_.AddFetched(peer.name, arrival);
  if (is_pushed && may_meet_a_rule && !inbox_.AddPushed(peer, arrival, HoldSameImage) &&
      arrival.file) {
    verdict.outcome = kInstanceResent;
  }
  if (arrival.file) {
    store_.audit().Record(
        {.who = AuditEntry::Peer(peer.name), .action = "send", .blobs = {arrival.file->digest}});
  }
  return verdict;
}

}  // namespace tomoseg::pacs
