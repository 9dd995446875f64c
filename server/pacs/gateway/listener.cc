#include "server/pacs/gateway/listener.h"

#include <dcmtk/dcmnet/dcmlayer.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <thread>

#include "server/pacs/gateway/syntaxes.h"
#include "server/pacs/gateway/tls.h"

namespace tomoseg::pacs {
namespace {

/// Without its padding, and fit for the log.
std::string Title(std::string title) {
  title.erase(title.find_last_not_of(' ') + 1).erase(0, title.find_first_not_of(' '));
  std::ranges::replace_if(title, [](char c) { return c < ' ' || c > '~'; }, '?');
  return title;
}

/// All storage is taken, private classes too, so that a PACS can forward whole studies.
bool IsServed(const char* sop_class_uid) {
  return std::string_view(sop_class_uid) == UID_VerificationSOPClass ||
         dcmIsaStorageSOPClassUID(sop_class_uid, ESSC_All) ||
         dcmFindNameOfUID(sop_class_uid) == nullptr;
}

/// The caller's first choice among `known`, or null.
const char* FirstAmong(const T_ASC_PresentationContext& context,
                       std::span<const char* const> known) {
  for (const char* proposed :
       std::span(context.proposedTransferSyntaxes, context.transferSyntaxCount)) {
    if (std::ranges::count(known, std::string_view(proposed)) > 0) return proposed;
  }
  return nullptr;
}

void Negotiate(T_ASC_Parameters* parameters) {
  for (int i = 0; i < ASC_countPresentationContexts(parameters); ++i) {
    T_ASC_PresentationContext context{};
    Check(ASC_getPresentationContext(parameters, i, &context));
    // Never make the caller compress with loss.
    const char* syntax = FirstAmong(context, kLosslessSyntaxes);
    if (syntax == nullptr) syntax = FirstAmong(context, kLossySyntaxes);
    const T_ASC_PresentationContextID id = context.presentationContextID;
    if (!IsServed(context.abstractSyntax) || context.proposedRole == ASC_SC_ROLE_SCP) {
      Check(ASC_refusePresentationContext(parameters, id, ASC_P_ABSTRACTSYNTAXNOTSUPPORTED));
    } else if (syntax == nullptr) {
      Check(ASC_refusePresentationContext(parameters, id, ASC_P_TRANSFERSYNTAXESNOTSUPPORTED));
    } else {
      const bool names_role = context.proposedRole != ASC_SC_ROLE_DEFAULT;
      Check(ASC_acceptPresentationContext(parameters, id, syntax,
                                          names_role ? ASC_SC_ROLE_SCU : ASC_SC_ROLE_DEFAULT));
    }
  }
}

}  // namespace

Listener::Listener(File socket, const Settings& settings, Receiver& receiver, EventSink sink)
    : socket_(std::move(socket)),
      settings_(settings),
      receiver_(receiver),
      sink_(std::move(sink)),
      tls_(settings.tls ? MakeListeningTls(*settings.tls) : nullptr) {}

Listener::~Listener() = default;

void Listener::AcceptOne() {
  vacancies_.acquire();
  std::shared_ptr<void> place(nullptr, [this](void* /*none*/) { vacancies_.release(); });
  sockaddr_in caller{};
  socklen_t size = sizeof(caller);
  File socket(static_cast<int>(CheckErrno(
      TEMP_FAILURE_RETRY(accept(socket_.descriptor(), reinterpret_cast<sockaddr*>(&caller), &size)),
      "cannot accept a caller")));
  std::thread([this, place = std::move(place), socket = std::move(socket), caller]() mutable {
    Serve(std::move(socket), ntohl(caller.sin_addr.s_addr));
  }).detach();
}

std::vector<const Peer*> Listener::PeersAt(Ipv4 address) const {
  std::vector<const Peer*> peers;
  for (const auto& [name, peer] : settings_.peers) {
    const bool may_call = peer.may_push || peer.retrieval == Peer::Retrieval::kMove;
    if (may_call && std::ranges::any_of(peer.calls_from, [&](const std::string& source) {
          return Covers(source, address);
        })) {
      peers.push_back(&peer);
    }
  }
  return peers;
}

const Peer& Listener::Identify(Association& association,
                               const std::vector<const Peer*>& peers) const {
  const DUL_ASSOCIATESERVICEPARAMETERS& request = association.get()->params->DULparams;
  if (std::string_view(request.applicationContextName) != UID_StandardApplicationContext) {
    association.Reject(ASC_REASON_SU_APPCONTEXTNAMENOTSUPPORTED);
    throw PeerError("it does not speak DICOM");
  }
  const std::string calling = Title(request.callingAPTitle);
  const auto peer = std::ranges::find(peers, calling, &Peer::ae_title);
  if (peer == peers.end()) {
    association.Reject(ASC_REASON_SU_CALLINGAETITLENOTRECOGNIZED);
    throw PeerError(
        fmt::format(R"(no peer that may call from there has the AE title "{}")", calling));
  }
  if (const std::string called = Title(request.calledAPTitle); called != settings_.ae_title) {
    association.Reject(ASC_REASON_SU_CALLEDAETITLENOTRECOGNIZED);
    throw PeerError(fmt::format(R"(it calls "{}", and we are "{}")", called, settings_.ae_title));
  }
  return **peer;
}

void Listener::Serve(File socket, Ipv4 address) {
  const Peer* peer = nullptr;
  try {
    // Not a byte from a stranger is parsed.
    const std::vector<const Peer*> peers = PeersAt(address);
    if (peers.empty()) throw PeerError("no peer may call from there");
    Association association(settings_, std::move(socket), tls_.get());
    peer = &Identify(association, peers);
    Negotiate(association.get()->params);
    sink_(Counted(PacsCount::kCallerAccepted));
    association.Accept();
    while (const std::optional<Message> request = association.Receive()) {
      if (request->CommandField == DIMSE_C_STORE_RQ) {
        receiver_.Answer(association, *request, *peer);
      } else if (request->CommandField == DIMSE_C_ECHO_RQ) {
        Check(DIMSE_sendEchoResponse(association.get(), request->context, &request->msg.CEchoRQ,
                                     STATUS_Success, nullptr));
      } else {
        throw PeerError("it asks for neither C-ECHO nor C-STORE");
      }
    }
  } catch (const std::exception& error) {
    if (peer != nullptr) {
      spdlog::warn("an association from {} broke off: {}", peer->name, error.what());
    } else {
      spdlog::warn("a caller at {} is rejected: {}", ToString(address), error.what());
      sink_(Counted(PacsCount::kCallerRejected));
    }
  }
}

}  // namespace tomoseg::pacs
