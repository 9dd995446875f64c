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

  /// An instance of a series that is being fetched from the peer goes to that fetch. Any other is
  /// pushed, unless it comes in answer to a C-GET or a C-MOVE of ours.
  void Answer(Association& association, const Message& request, const Peer& peer,
              bool is_retrieved = false);

 private:
  struct Verdict {
    PacsCount outcome;
    Uint16 status = STATUS_Success;
    std::string cause;
  };

  Verdict Take(IncomingFile& file, const Peer& peer, bool is_retrieved);

  Store& store_;
  const Settings& settings_;
  Disk disk_;
  int64_t max_file_bytes_;
  EventSink sink_;
  Inbox inbox_;
};

}  // namespace tomoseg::pacs
