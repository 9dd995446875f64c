#pragma once

#include <memory>
#include <string>

#include "server/pacs/settings.h"

class DcmTransportLayer;

namespace tomoseg::pacs {

// Both speak TLS 1.2 or later, as in the non-downgrading BCP 195 profile of PS3.15, and demand a
// certificate that the authorities have signed. They throw a Refusal if a file cannot be used.

std::unique_ptr<DcmTransportLayer> MakeListeningTls(const TlsFiles& files);
/// The other end's certificate must also bear `peer_name`, which is a host's name or address.
std::unique_ptr<DcmTransportLayer> MakeCallingTls(const TlsFiles& files,
                                                  const std::string& peer_name);

}  // namespace tomoseg::pacs
