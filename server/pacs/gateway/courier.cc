#include "server/pacs/gateway/courier.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "engine/dicom/notice.h"
#include "server/jobs/dicom_objects.h"
#include "server/jobs/pacs_count.h"

namespace tomoseg::pacs {
namespace {

/// Empty if the peer has the object now, and else why it has not.
std::string StoreAt(Association& association, const OutgoingFile& file) {
  const v1::DicomObject& object = file.object;
  const T_ASC_PresentationContextID context = association.ContextFor(object.sop_class_uid());
  if (context == 0) {
    return fmt::format("the peer does not accept {}",
                       dcmFindNameOfUID(object.sop_class_uid().c_str(), "a class"));
  }
  T_DIMSE_C_StoreRQ request{.MessageID = association.NextMessageId(),
                            .Priority = DIMSE_PRIORITY_MEDIUM,
                            .DataSetType = DIMSE_DATASET_PRESENT};
  Assign(request.AffectedSOPClassUID, object.sop_class_uid());
  Assign(request.AffectedSOPInstanceUID, object.sop_instance_uid());
  T_DIMSE_C_StoreRSP response{};
  Check(DIMSE_storeUser(association.get(), context, &request, file.path.c_str(), nullptr, nullptr,
                        nullptr, DIMSE_NONBLOCKING, association.timeout_s(), &response, nullptr));
  const Uint16 status = response.DimseStatus;
  // Some peers call it a duplicate when they have it from a try whose answer was lost.
  if (DICOM_SUCCESS_STATUS(status) || DICOM_WARNING_STATUS(status) ||
      status == STATUS_N_DuplicateSOPInstance) {
    return {};
  }
  return fmt::format(R"(the peer answered "{}" with status {:04X})", object.role(), status);
}

}  // namespace

Courier::Courier(Store& store, const Settings& settings, const Peer& peer, EventSink sink)
    : store_(store),
      settings_(settings),
      peer_(peer),
      sink_(std::move(sink)),
      outbox_(store, settings.first_retry_s) {}

void Courier::Run() {
  while (std::optional<Parcel> parcel = outbox_.Claim(peer_.name)) {
    try {
      Deliver(*parcel);
    } catch (const std::exception& error) {
      spdlog::warn("job {} was not delivered to {} at try {}: {}", parcel->job_id, peer_.name,
                   parcel->tries, error.what());
      sink_(Counted(PacsCount::kDeliveryFailed));
      outbox_.PutOff(*parcel, error.what());
    }
  }
}

void Courier::Deliver(Parcel& parcel) {
  if (parcel.objects.empty() && !AddNotice(parcel)) {
    return outbox_.End(parcel.job_id, v1::Delivery::STATE_WITHDRAWN);
  }
  if (const auto files = outbox_.Unsent(parcel); !files.empty() && !Send(parcel, files)) return;
  spdlog::info("job {} was delivered to {}", parcel.job_id, peer_.name);
  sink_(Counted(PacsCount::kDeliverySucceeded));
  outbox_.End(parcel.job_id, v1::Delivery::STATE_DELIVERED);
}

bool Courier::AddNotice(Parcel& parcel) {
  const auto& inputs = parcel.spec.inputs();
  const auto image = std::ranges::find(inputs, "image", &v1::Input::role);
  const std::vector<DicomObject> replaced = ReplacedObjects(parcel.spec);
  const bool is_failed = parcel.state == v1::Job::STATE_FAILED;
  // A cancelled job matters to the peer only if an outdated result would stand.
  if (image == inputs.end() || (!is_failed && replaced.empty())) return false;

  const std::filesystem::path path = store_.blobs().TemporaryUploadPath();
  const DicomObject notice = WriteNotice(
      store_.blobs().Path(parcel.owner, image->digest()),
      is_failed ? parcel.error.message() : "its segmentation was cancelled", replaced, path);
  outbox_.AddNotice(parcel, ToMessage(notice, "notice"), SealedFile::From(path));
  return true;
}

bool Courier::Send(const Parcel& parcel, const std::vector<OutgoingFile>& files) {
  std::vector<Proposal> proposals;
  proposals.reserve(files.size());
  for (const OutgoingFile& file : files) proposals.push_back({file.object.sop_class_uid()});
  Association association(settings_, peer_, proposals);
  if (!outbox_.Offer(parcel)) return false;
  // A peer that takes no SEG should still get the picture.
  std::vector<std::string> problems;
  for (const OutgoingFile& file : files) {
    store_.audit().Record({.who = AuditEntry::Peer(peer_.name),
                           .action = "fetch",
                           .job = parcel.job_id,
                           .blobs = {file.path.filename()}});
    if (std::string problem = StoreAt(association, file); problem.empty()) {
      outbox_.Acknowledge(parcel, file.object);
    } else {
      problems.push_back(std::move(problem));
    }
  }
  association.Release();
  if (!problems.empty()) throw PeerError(fmt::format("{}", fmt::join(problems, "; ")));
  return true;
}

}  // namespace tomoseg::pacs
