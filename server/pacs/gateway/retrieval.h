#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "server/pacs/gateway/receiver.h"

namespace tomoseg::pacs {

/// The peer's last word on a C-GET or a C-MOVE.
struct RetrievalOutcome {
  Uint16 status = 0;
  /// The instances that it says it has sent, and has not.
  int64_t sent = 0;
  int64_t failed = 0;
};

/// An association on which a peer is asked for a series, in the study root model.
class Retrieval {
 public:
  /// Waiting ends with Cancelled when `stop` is requested.
  Retrieval(const Settings& settings, const Peer& peer, std::stop_token stop);

  /// By C-FIND. Throws a Refusal if the peer does not tell.
  std::string FindStudy(const std::string& series_uid);
  /// The instances go to `receiver`: from here by C-GET, and from the listener by C-MOVE.
  RetrievalOutcome Retrieve(const std::string& study_uid, const std::string& series_uid,
                            Receiver& receiver, std::atomic<double>& progress);

 private:
  void Ask(T_DIMSE_Message& request, const char* sop_class_uid, const std::string& study_uid,
           const std::string& series_uid);
  Message Await();
  /// The dataset that follows a message, which is empty if there is none.
  std::unique_ptr<DcmDataset> ReceiveDataset(T_DIMSE_DataSetType type);

  const Settings& settings_;
  const Peer& peer_;
  std::stop_token stop_;
  Association association_;
};

}  // namespace tomoseg::pacs
