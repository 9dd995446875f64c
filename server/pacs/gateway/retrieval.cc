#include "server/pacs/gateway/retrieval.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "base/uid.h"
#include "engine/core/progress.h"
#include "engine/dicom/dicom_file.h"
#include "server/pacs/gateway/syntaxes.h"

namespace tomoseg::pacs {
namespace {

constexpr const char* kFind = UID_FINDStudyRootQueryRetrieveInformationModel;
constexpr const char* kGet = UID_GETStudyRootQueryRetrieveInformationModel;
constexpr const char* kMove = UID_MOVEStudyRootQueryRetrieveInformationModel;

/// A peer need not say anything until it has moved the whole series, perhaps from a slow archive.
constexpr int kTimeoutsToWait = 10;

std::vector<Proposal> ProposalsFor(const Peer& peer) {
  if (peer.retrieval == Peer::Retrieval::kMove) return {{kFind}, {kMove}};
  std::vector<Proposal> proposals = {{kFind}, {kGet}};
  // A context for each syntax lets the peer send what it has, without transcoding.
  for (const char* sop_class :
       {UID_CTImageStorage, UID_EnhancedCTImageStorage, UID_LegacyConvertedEnhancedCTImageStorage,
        UID_MRImageStorage, UID_EnhancedMRImageStorage, UID_LegacyConvertedEnhancedMRImageStorage,
        UID_SecondaryCaptureImageStorage}) {
    for (const char* syntax : kLosslessSyntaxes) {
      proposals.push_back({sop_class, {syntax}, ASC_SC_ROLE_SCP});
    }
    for (const char* syntax : kLossySyntaxes) {
      proposals.push_back({sop_class, {syntax}, ASC_SC_ROLE_SCP});
    }
  }
  return proposals;
}

/// The fields that C-FIND, C-GET and C-MOVE have in common.
template <typename Request>
Request RequestOf(Association& association, const char* sop_class_uid) {
  Request request{.MessageID = association.NextMessageId(),
                  .Priority = DIMSE_PRIORITY_MEDIUM,
                  .DataSetType = DIMSE_DATASET_PRESENT};
  Assign(request.AffectedSOPClassUID, sop_class_uid);
  return request;
}

}  // namespace

Retrieval::Retrieval(const Settings& settings, const Peer& peer, std::stop_token stop)
    : settings_(settings),
      peer_(peer),
      stop_(std::move(stop)),
      association_(settings, peer, ProposalsFor(peer)) {}

void Retrieval::Ask(T_DIMSE_Message& request, const char* sop_class_uid,
                    const std::string& study_uid, const std::string& series_uid) {
  const T_ASC_PresentationContextID context = association_.ContextFor(sop_class_uid);
  if (context == 0) {
    throw Refusal(Refusal::Kind::kUnsupported,
                  fmt::format("the peer does not offer {}", dcmFindNameOfUID(sop_class_uid)));
  }
  DcmDataset identifier;
  identifier.putAndInsertString(DCM_QueryRetrieveLevel, "SERIES");
  identifier.putAndInsertString(DCM_StudyInstanceUID, study_uid.c_str());
  identifier.putAndInsertString(DCM_SeriesInstanceUID, series_uid.c_str());
  Check(DIMSE_sendMessageUsingMemoryData(association_.get(), context, &request, nullptr,
                                         &identifier, nullptr, nullptr));
}

Message Retrieval::Await() {
  association_.ExpectData();
  for (int waited_s = 0; waited_s < kTimeoutsToWait * settings_.timeout_s; ++waited_s) {
    if (stop_.stop_requested()) throw Cancelled();
    if (association_.HasData(/*within_s=*/1)) break;
  }
  const std::optional<Message> message = association_.Receive();
  if (!message) throw PeerError("the peer released the association");
  return *message;
}

std::unique_ptr<DcmDataset> Retrieval::ReceiveDataset(T_DIMSE_DataSetType type) {
  auto dataset = std::make_unique<DcmDataset>();
  if (type == DIMSE_DATASET_NULL) return dataset;
  DcmDataset* target = dataset.get();
  T_ASC_PresentationContextID context = 0;
  Check(DIMSE_receiveDataSetInMemory(association_.get(), DIMSE_NONBLOCKING, settings_.timeout_s,
                                     &context, &target, nullptr, nullptr));
  return dataset;
}

std::string Retrieval::FindStudy(const std::string& series_uid) {
  T_DIMSE_Message request{DIMSE_C_FIND_RQ,
                          {.CFindRQ = RequestOf<T_DIMSE_C_FindRQ>(association_, kFind)}};
  Ask(request, kFind, "", series_uid);
  std::set<std::string> studies;
  Uint16 status = STATUS_Pending;
  while (DICOM_PENDING_STATUS(status)) {
    const Message message = Await();
    if (message.CommandField != DIMSE_C_FIND_RSP) throw PeerError("the peer answers out of turn");
    status = message.msg.CFindRSP.DimseStatus;
    const auto dataset = ReceiveDataset(message.msg.CFindRSP.DataSetType);
    const dicom::Attributes match(dataset.get());
    const std::string study_uid = match.Text(DCM_StudyInstanceUID);
    if (match.Text(DCM_SeriesInstanceUID) == series_uid && IsUid(study_uid)) {
      studies.insert(study_uid);
    }
  }
  if (!DICOM_SUCCESS_STATUS(status)) {
    throw Refusal(fmt::format(
        "the peer does not search by a series' UID alone (status {:04X}): give the study's too",
        status));
  }
  if (studies.empty()) {
    throw Refusal(Refusal::Kind::kNotFound,
                  "the peer has no such series, or finds it only with its study's UID");
  }
  if (studies.size() > 1) throw Refusal("several studies have that series: give the study's UID");
  return *studies.begin();
}

RetrievalOutcome Retrieval::Retrieve(const std::string& study_uid, const std::string& series_uid,
                                     Receiver& receiver, std::atomic<double>& progress) {
  const bool moves = peer_.retrieval == Peer::Retrieval::kMove;
  T_DIMSE_Message request{moves ? DIMSE_C_MOVE_RQ : DIMSE_C_GET_RQ};
  if (moves) {
    request.msg.CMoveRQ = RequestOf<T_DIMSE_C_MoveRQ>(association_, kMove);
    Assign(request.msg.CMoveRQ.MoveDestination, settings_.ae_title);
  } else {
    request.msg.CGetRQ = RequestOf<T_DIMSE_C_GetRQ>(association_, kGet);
  }
  Ask(request, moves ? kMove : kGet, study_uid, series_uid);

  // DCMTK leaves a count that is absent at zero.
  const auto read = [&](const auto& response) {
    ReceiveDataset(response.DataSetType);
    const int64_t sent =
        response.NumberOfCompletedSubOperations + response.NumberOfWarningSubOperations;
    if (sent > 0) {
      progress = static_cast<double>(sent) / (sent + response.NumberOfRemainingSubOperations);
    }
    return RetrievalOutcome{response.DimseStatus, sent, response.NumberOfFailedSubOperations};
  };
  RetrievalOutcome outcome{STATUS_Pending};
  while (DICOM_PENDING_STATUS(outcome.status)) {
    const Message message = Await();
    if (message.CommandField == DIMSE_C_STORE_RQ) {
      receiver.Answer(association_, message, peer_, /*is_retrieved=*/true);
    } else if (message.CommandField == DIMSE_C_GET_RSP) {
      outcome = read(message.msg.CGetRSP);
    } else if (message.CommandField == DIMSE_C_MOVE_RSP) {
      outcome = read(message.msg.CMoveRSP);
    } else {
      throw PeerError("the peer answers out of turn");
    }
  }
  association_.Release();
  return outcome;
}

}  // namespace tomoseg::pacs
