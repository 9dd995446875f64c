#include "server/pacs/address.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <memory>

#include "base/error.h"

namespace tomoseg::pacs {
namespace {

std::optional<int> ParseUpTo(std::string_view text, unsigned most) {
  unsigned value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.begin(), end, value);
  if (error != std::errc() || stop != end || value > most) return std::nullopt;
  return value;
}

std::optional<Ipv4> ParseIpv4(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) return std::nullopt;
  return ntohl(address.s_addr);
}

}  // namespace

std::optional<Address> ParseAddress(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  const std::string host(text.substr(0, colon));
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  const std::optional<int> port = ParseUpTo(text.substr(colon + 1), UINT16_MAX);
  if (!port || (!is_bracketed && host.find(':') != std::string::npos)) return std::nullopt;
  return Address{host, *port};
}

bool IsLoopback(const std::string& host) {
  return host == "localhost" || host == "[::1]" || ParseIpv4(host).value_or(0) >> 24 == 127;
}

bool IsHost(const std::string& text) {
  // The resolver would take 10.1 for 10.0.0.1, and 010.0.0.1 for 8.0.0.1.
  if (text.find_first_not_of("0123456789.") == std::string::npos) {
    return ParseIpv4(text).has_value();
  }
  return std::ranges::all_of(
      text, [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '-' || c == '_'; });
}

std::vector<Ipv4> Resolve(const std::string& host) {
  const addrinfo wanted{.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, freeaddrinfo);
  std::vector<Ipv4> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    addresses.push_back(ntohl(reinterpret_cast<sockaddr_in*>(entry->ai_addr)->sin_addr.s_addr));
  }
  return addresses;
}

std::string ToString(Ipv4 address) {
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255,
                     address & 255);
}

std::optional<Subnet> Subnet::Parse(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const std::optional<Ipv4> address = ParseIpv4(std::string(text.substr(0, slash)));
  const std::optional<int> bits = ParseUpTo(text.substr(slash + 1), 32);
  if (!address || !bits) return std::nullopt;
  return Subnet{*address, *bits};
}

bool Covers(const std::string& host_or_subnet, Ipv4 address) {
  if (const auto subnet = Subnet::Parse(host_or_subnet)) return subnet->Contains(address);
  return std::ranges::count(Resolve(host_or_subnet), address) > 0;
}

File Listen(const Address& address) {
  const auto refuse = [&](const char* cause) {
    throw Refusal(
        fmt::format("cannot listen for DICOM on {}:{}: {}", address.host, address.port, cause));
  };
  const std::vector<Ipv4> hosts = Resolve(address.host);
  if (hosts.empty()) refuse("the host is unknown");
  File listener(static_cast<int>(
      CheckErrno(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "cannot make a socket")));
  const int on = 1;
  setsockopt(listener.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
  const sockaddr_in name{AF_INET, htons(address.port), {htonl(hosts.front())}};
  if (bind(listener.descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0 ||
      listen(listener.descriptor(), SOMAXCONN) != 0) {
    refuse(std::strerror(errno));
  }
  return listener;
}

int PortOf(const File& socket) {
  sockaddr_in name{};
  socklen_t size = sizeof(name);
  CheckErrno(getsockname(socket.descriptor(), reinterpret_cast<sockaddr*>(&name), &size),
             "cannot examine a socket");
  return ntohs(name.sin_port);
}

}  // namespace tomoseg::pacs
