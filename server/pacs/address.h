#pragma once

// Hosts and ports. DCMTK speaks only IPv4.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace tomoseg::pacs {

struct Address {
  std::string host;
  int port = 0;
};

/// From HOST:PORT.
std::optional<Address> ParseAddress(std::string_view text);

bool IsLoopback(const std::string& host);
/// Whether the text has the form of a host's name or IPv4 address.
bool IsHost(const std::string& text);

/// In the byte order of this machine.
using Ipv4 = uint32_t;

/// Empty if the host is unknown.
std::vector<Ipv4> Resolve(const std::string& host);
std::string ToString(Ipv4 address);

struct Subnet {
  Ipv4 address = 0;
  int prefix_bits = 32;

  /// From such text as 10.1.0.0/16.
  static std::optional<Subnet> Parse(std::string_view text);
  bool Contains(Ipv4 other) const {
    return prefix_bits == 0 || (address ^ other) >> (32 - prefix_bits) == 0;
  }
};

/// Whether `address` belongs to a host or a subnet.
bool Covers(const std::string& host_or_subnet, Ipv4 address);

/// A listening socket. Throws a Refusal if the address cannot be had.
File Listen(const Address& address);
int PortOf(const File& socket);

}  // namespace tomoseg::pacs
