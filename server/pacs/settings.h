#pragma once

// The [pacs] part of the server's configuration. docs/pacs.md explains each setting.

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/pacs/address.h"
#include "server/pacs/rules.h"

namespace tomoseg::pacs {

inline constexpr double kDayS = 24 * 3600;

struct TlsFiles {
  std::filesystem::path certificate;
  std::filesystem::path key;
  /// The certificates that sign those of the peers.
  std::filesystem::path authorities;
};

struct Peer {
  enum class Retrieval { kNone, kGet, kMove };

  std::string name;
  std::string ae_title;
  /// The port is 0 if the peer only calls.
  Address address;
  /// Hosts and subnets.
  std::vector<std::string> calls_from;
  bool may_push = true;
  /// The name of the peer that gets the results of this one's series.
  std::string results_to;
  Retrieval retrieval = Retrieval::kNone;
  /// Whether we call it over TLS, and the name that its certificate must then bear.
  bool tls = false;
  std::string tls_name;
};

struct Settings {
  std::string ae_title = "TOMOSEG";
  std::optional<Address> listen;
  std::optional<TlsFiles> tls;
  double quiet_s = 60;
  int timeout_s = 60;
  double first_retry_s = 5;
  double give_up_s = 7 * kDayS;
  double keep_s = 7 * kDayS;
  /// Empty only if the gateway is off.
  std::map<std::string, Peer> peers;
  std::vector<Rule> rules = {Rule()};
};

/// From TOML that has the table "pacs" and nothing else. Paths are relative to the folder of
/// `file`. Throws a Refusal that names the file, the line and the setting.
Settings ParseSettings(std::string_view toml, const std::filesystem::path& file);

}  // namespace tomoseg::pacs
