#include "server/pacs/gateway/association.h"

#include <dcmtk/dcmnet/dcmlayer.h>
#include <dcmtk/dcmnet/dcmtrans.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <mutex>

#include "engine/dicom/dicom_file.h"
#include "server/pacs/gateway/tls.h"

namespace tomoseg::pacs {
namespace {

/// How long the other end has to hang up once the association is over.
constexpr int kPartingS = 2;

void TurnOn(int socket, int tcp_option) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, tcp_option, &on, sizeof(on));
}

std::string ReasonOf(T_ASC_Parameters* parameters) {
  T_ASC_RejectParameters rejection{};
  ASC_getRejectParameters(parameters, &rejection);
  switch (rejection.reason) {
    case ASC_REASON_SU_CALLINGAETITLENOTRECOGNIZED:
      return "it does not know our AE title";
    case ASC_REASON_SU_CALLEDAETITLENOTRECOGNIZED:
      return "it has another AE title";
    case ASC_REASON_SP_PRES_TEMPORARYCONGESTION:
    case ASC_REASON_SP_PRES_LOCALLIMITEXCEEDED:
      return "it is busy";
    default:
      return fmt::format("source {}, reason {}", rejection.reason >> 8, rejection.reason & 255);
  }
}

}  // namespace

void Check(const OFCondition& condition) {
  if (condition.good()) return;
  // Nested conditions take a line each, which begins "0006:031c ". The last is the cause.
  std::string text = condition.text();
  if (const size_t line = text.rfind('\n'); line != std::string::npos) {
    text.erase(0, text.find(' ', line) + 1);
  }
  std::ranges::replace_if(text, [](char c) { return c < ' ' || c > '~'; }, '?');
  throw PeerError(text);
}

void SetUpNetwork(const Settings& settings) {
  dicom::SetUpDcmtk();
  dcmDisableGethostbyaddr.set(OFTrue);
  dcmConnectionTimeout.set(settings.timeout_s);
  dcmSocketSendTimeout.set(settings.timeout_s);
  dcmSocketReceiveTimeout.set(settings.timeout_s);
}

/// Sees the socket when DCMTK makes a connection of it, before anything is read or written.
class Association::Transport final : public DcmTransportLayer {
 public:
  explicit Transport(DcmTransportLayer* tls) : tls_(tls) {}

  DcmTransportConnection* createConnection(DcmNativeSocketType opened, OFBool /*secure*/) override {
    socket = opened;
    if (handover.owns_lock()) handover.unlock();
    TurnOn(socket, TCP_NODELAY);
    return tls_ != nullptr ? tls_->createConnection(socket, OFTrue)
                           : DcmTransportLayer::createConnection(socket, OFFalse);
  }

  /// Held while DCMTK has yet to take the socket.
  std::unique_lock<std::mutex> handover;
  int socket = -1;

 private:
  DcmTransportLayer* tls_;
};

void Association::OpenNetwork(T_ASC_NetworkRole role) {
  T_ASC_Network* network = nullptr;
  Check(ASC_initializeNetwork(role, 0, timeout_s_, &network));
  network_.reset(network);
  Check(ASC_setTransportLayer(network, transport_.get(), /*takeoverOwnership=*/0));
}

Association::Association(const Settings& settings, const Peer& peer,
                         std::span<const Proposal> proposals)
    : timeout_s_(settings.timeout_s),
      own_tls_(peer.tls ? MakeCallingTls(*settings.tls, peer.tls_name) : nullptr),
      transport_(std::make_unique<Transport>(own_tls_.get())) {
  OpenNetwork(NET_REQUESTOR);
  const std::vector<Ipv4> addresses = Resolve(peer.address.host);
  if (addresses.empty()) throw PeerError("its host is unknown");
  for (const Ipv4& address : addresses) {
    try {
      Call(settings, peer, address, proposals);
      break;
    } catch (const PeerError&) {
      if (&address == &addresses.back()) throw;
    }
  }
}

void Association::Call(const Settings& settings, const Peer& peer, Ipv4 address,
                       std::span<const Proposal> proposals) {
  T_ASC_Parameters* parameters = nullptr;
  Check(ASC_createAssociationParameters(&parameters, ASC_MAXIMUMPDUSIZE));
  ASC_setAPTitles(parameters, settings.ae_title.c_str(), peer.ae_title.c_str(), nullptr);
  ASC_setTransportLayerType(parameters, peer.tls);
  ASC_setPresentationAddresses(parameters, "",
                               fmt::format("{}:{}", ToString(address), peer.address.port).c_str());
  for (int id = 1; Proposal proposal : proposals) {
    ASC_addPresentationContext(parameters, id, proposal.sop_class_uid.c_str(),
                               proposal.transfer_syntaxes.data(),
                               static_cast<int>(proposal.transfer_syntaxes.size()), proposal.role);
    id += 2;
  }
  T_ASC_Association* association = nullptr;
  const OFCondition outcome = ASC_requestAssociation(network_.get(), parameters, &association,
                                                     nullptr, nullptr, DUL_NOBLOCK, timeout_s_);
  // Once there is an association, even a failed one, it owns the parameters.
  association_.reset(association);
  if (association == nullptr) {
    ASC_destroyAssociationParameters(&parameters);
  } else if (outcome == DUL_ASSOCIATIONREJECTED) {
    throw PeerError("the peer rejected the association: " + ReasonOf(parameters));
  }
  Check(outcome);
  is_open_ = true;
}

Association::Association(const Settings& settings, File socket, DcmTransportLayer* tls)
    : timeout_s_(settings.timeout_s), transport_(std::make_unique<Transport>(tls)) {
  // DCMTK cannot choose the address that it listens on, so we accept and it takes the socket from
  // a global variable. With that set, it opens no port of its own.
  static std::mutex handover;
  transport_->handover = std::unique_lock(handover);
  const int copy = static_cast<int>(CheckErrno(dup(socket.descriptor()), "cannot copy a socket"));
  T_ASC_Association* association = nullptr;
  try {
    dcmExternalSocketHandle.set(copy);
    OpenNetwork(NET_ACCEPTOR);
    const OFCondition outcome =
        ASC_receiveAssociation(network_.get(), &association, ASC_MAXIMUMPDUSIZE, nullptr, nullptr,
                               tls != nullptr, DUL_NOBLOCK, timeout_s_);
    association_.reset(association);
    Check(outcome);
  } catch (const PeerError&) {
    if (transport_->socket < 0) close(copy);
    throw;
  }
}

Association::~Association() {
  if (!is_open_) return;
  // Without this, DCMTK would wait a whole timeout for a peer that has stalled to hang up.
  shutdown(transport_->socket, SHUT_RD);
  ASC_abortAssociation(get());
}

void Association::Accept() {
  Check(ASC_acknowledgeAssociation(get()));
  is_open_ = true;
}

void Association::Reject(T_ASC_RejectParametersReason reason) {
  const T_ASC_RejectParameters rejection{ASC_RESULT_REJECTEDPERMANENT, ASC_SOURCE_SERVICEUSER,
                                         reason};
  ASC_rejectAssociation(get(), &rejection);
  ASC_dropSCPAssociation(get(), kPartingS);
}

void Association::Release() { is_open_ = ASC_releaseAssociation(get()).bad(); }

T_ASC_PresentationContextID Association::ContextFor(const std::string& sop_class_uid) const {
  return ASC_findAcceptedPresentationContextID(get(), sop_class_uid.c_str());
}

std::optional<Message> Association::Receive() {
  Message message{};
  ExpectData();
  const OFCondition outcome = DIMSE_receiveCommand(get(), DIMSE_NONBLOCKING, timeout_s_,
                                                   &message.context, &message, nullptr);
  if (outcome == DUL_PEERREQUESTEDRELEASE) {
    is_open_ = false;
    ASC_acknowledgeRelease(get());
    ASC_dropSCPAssociation(get(), kPartingS);
    return std::nullopt;
  }
  if (outcome == DUL_PEERABORTEDASSOCIATION) is_open_ = false;
  if (outcome == DIMSE_NODATAAVAILABLE) throw PeerError("the peer has gone silent");
  Check(outcome);
  return message;
}

void Association::ExpectData() const { TurnOn(transport_->socket, TCP_QUICKACK); }

}  // namespace tomoseg::pacs
