#pragma once

#include <dcmtk/dcmnet/dimse.h>

#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/file.h"
#include "server/pacs/settings.h"

namespace tomoseg::pacs {

/// The network or the peer has failed. The message is one line, and holds no text that a peer
/// sent, since that may name a patient.
class PeerError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Throws a PeerError unless the condition is good.
void Check(const OFCondition& condition);

/// Silences DCMTK and sets its timeouts. It comes before any association.
void SetUpNetwork(const Settings& settings);

/// A presentation context to ask for.
struct Proposal {
  std::string sop_class_uid;
  std::vector<const char*> transfer_syntaxes = {UID_LittleEndianExplicitTransferSyntax,
                                                UID_LittleEndianImplicitTransferSyntax};
  T_ASC_SC_ROLE role = ASC_SC_ROLE_DEFAULT;
};

struct Message : T_DIMSE_Message {
  T_ASC_PresentationContextID context = 0;
};

/// One DICOM association. It is aborted unless it has been released. Failures throw PeerError.
class Association {
 public:
  /// Calls a peer. It may accept any or none of the proposals.
  Association(const Settings& settings, const Peer& peer, std::span<const Proposal> proposals);
  /// Reads the request of a caller, over TLS if there is such a layer. Accept or Reject follows.
  Association(const Settings& settings, File socket, DcmTransportLayer* tls);
  Association(const Association&) = delete;
  ~Association();

  void Accept();
  void Reject(T_ASC_RejectParametersReason reason);
  void Release();

  /// Zero if the peer did not accept the class.
  T_ASC_PresentationContextID ContextFor(const std::string& sop_class_uid) const;
  bool HasData(int within_s) const { return ASC_dataWaiting(get(), within_s); }
  /// Nothing if the peer has released the association.
  std::optional<Message> Receive();
  /// Sends each acknowledgement of TCP at once, until we next write. DCMTK's programs and many
  /// scanners would otherwise hold back the rest of each instance for 40 ms, waiting for one.
  void ExpectData() const;

  T_ASC_Association* get() const { return association_.get(); }
  DIC_US NextMessageId() { return association_->nextMsgID++; }
  int timeout_s() const { return timeout_s_; }

 private:
  class Transport;
  struct Drop {
    void operator()(T_ASC_Network* network) const { ASC_dropNetwork(&network); }
    void operator()(T_ASC_Association* association) const { ASC_destroyAssociation(&association); }
  };

  void OpenNetwork(T_ASC_NetworkRole role);
  void Call(const Settings& settings, const Peer& peer, Ipv4 address,
            std::span<const Proposal> proposals);

  int timeout_s_;
  std::unique_ptr<DcmTransportLayer> own_tls_;
  std::unique_ptr<Transport> transport_;
  std::unique_ptr<T_ASC_Network, Drop> network_;
  std::unique_ptr<T_ASC_Association, Drop> association_;
  bool is_open_ = false;
};

/// Fills one of DIMSE's fields of text.
template <size_t kSize>
void Assign(char (&field)[kSize], const std::string& text) {  // NOLINT(modernize-avoid-c-arrays)
  field[text.copy(field, kSize - 1)] = '\0';
}

}  // namespace tomoseg::pacs
