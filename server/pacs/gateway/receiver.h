#pragma once

#include <cstdint>
#include <string>

#include "server/jobs/pacs_count.h"
#include "server/pacs/gateway/association.h"
#include "server/pacs/gateway/incoming_file.h"
#include "server/pacs/inbox.h"

namespace tomoseg::pacs {

/// Answers C-STORE requests, and fills the inbox. Thread-safe.
class Receiver {
 public:
  Receiver(Store& store, const Settings& settings, Disk disk, int64_t max_file_bytes,
           EventSink sink);

  /// `is_retrieved` says that the association is that of a C-GET of ours.
  void Answer(Association& association, const Message& request, const Peer& peer,
              bool is_retrieved = false);

 private:
  struct Verdict {
    PacsCount outcome;
    Uint16 status = STATUS_Success;
    std::string cause;
  };

  /// What a request tells of why it was sent.
  enum class Origin { kUnstated, kSomeMove, kOurRetrieval };

  Origin OriginOf(const T_DIMSE_C_StoreRQ& request) const;
  Verdict Take(IncomingFile& file, const Peer& peer, Origin origin);

  Store& store_;
  const Settings& settings_;
  Disk disk_;
  int64_t max_file_bytes_;
  EventSink sink_;
  Inbox inbox_;
};

}  // namespace tomoseg::pacs
