#include "server/pacs/gateway/receiver.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/jobs/pacs_table.h"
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
  const bool is_moved = (store.opts & O_STORE_MOVEORIGINATORAETITLE) != 0 &&
                        store.MoveOriginatorApplicationEntityTitle == settings_.ae_title;
  IncomingFile file(association, request, store_.blobs(), disk_, max_file_bytes_);
  Verdict verdict{};
  try {
    verdict = Take(file, peer, is_retrieved || is_moved);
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

Receiver::Verdict Receiver::Take(IncomingFile& file, const Peer& peer, bool is_retrieved) {
  using enum PacsCount;
  Header header = ReadHeader(file.path());
  Arrival& arrival = header.arrival;
  const bool is_placed = IsUid(arrival.sop_instance_uid) && IsUid(arrival.series_uid);
  const bool is_fetched = is_placed && inbox_.IsBeingFetched(peer.name, arrival.series_uid);
  if (!is_fetched && (is_retrieved || !peer.may_push)) {
    return {kInstanceRefused, STATUS_STORE_Refused_NotAuthorized, "its series was not asked for"};
  }
  const bool has_a_rule =
      std::ranges::count(settings_.rules, arrival.traits.modality, &Rule::modality) > 0;
  const bool is_of_no_use = header.is_no_slice || (!arrival.traits.modality.empty() && !has_a_rule);
  if (!is_fetched && is_of_no_use) return {kInstanceIgnored};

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
  if (is_fetched) {
    inbox_.AddFetched(peer.name, arrival);
  } else if (is_placed && !inbox_.AddPushed(peer, arrival, HoldSameImage) && arrival.file) {
    verdict.outcome = kInstanceResent;
  }
  return verdict;
}

}  // namespace tomoseg::pacs
