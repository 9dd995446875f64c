#include "server/pacs/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "server/pacs/settings_table.h"

namespace tomoseg::pacs {
namespace {

constexpr const char* kNeedsTls =
    "is beyond loopback, so patients' data would cross the network unencrypted: set up TLS in "
    "[pacs.tls], or set insecure = true in [pacs]";

/// PS3.5 6.2. Spaces around a title mean nothing.
std::string ReadAeTitle(const SettingsTable& table) {
  std::string title = table.RequiredText("ae-title");
  title.erase(title.find_last_not_of(' ') + 1).erase(0, title.find_first_not_of(' '));
  if (title.empty() || title.size() > 16 ||
      std::ranges::any_of(title, [](char c) { return c < ' ' || c > '~' || c == '\\'; })) {
    table.Refuse("ae-title", "must be 1 to 16 ASCII characters, with no backslash");
  }
  return title;
}

std::string UpperCase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

Rule ReadRule(const SettingsTable& table) {
  constexpr int64_t kMostSlices = 1'000'000;
  Rule rule;
  rule.modality = UpperCase(table.Text("modality").value_or(rule.modality));
  if (rule.modality != "CT" && rule.modality != "MR") {
    table.Refuse("modality", R"(must be "CT" or "MR")");
  }
  rule.descriptions = table.Texts("description").value_or(rule.descriptions);
  rule.not_descriptions = table.Texts("not-description").value_or(rule.not_descriptions);
  rule.min_slices = table.Integer("min-slices", 1, kMostSlices).value_or(rule.min_slices);
  rule.max_slices =
      table.Integer("max-slices", rule.min_slices, kMostSlices).value_or(rule.max_slices);
  rule.min_thickness_mm = table.Positive("min-thickness-mm").value_or(rule.min_thickness_mm);
  rule.max_thickness_mm = table.Positive("max-thickness-mm").value_or(rule.max_thickness_mm);
  if (rule.max_thickness_mm < rule.min_thickness_mm) {
    table.Refuse("max-thickness-mm", "is less than min-thickness-mm");
  }
  return rule;
}

Peer::Retrieval ReadRetrieval(const SettingsTable& table, const Peer& peer,
                              const Settings& settings) {
  const bool can_be_called = peer.address.port != 0;
  const std::string way = UpperCase(table.Text("fetch").value_or(can_be_called ? "get" : "no"));
  if (way == "NO") return Peer::Retrieval::kNone;
  if (way != "GET" && way != "MOVE") table.Refuse("fetch", R"(must be "get", "move" or "no")");
  if (!can_be_called) table.Refuse("fetch", "needs the peer's port");
  if (way == "GET") return Peer::Retrieval::kGet;
  if (!settings.listen) table.Refuse("fetch", "by C-MOVE needs pacs.listen");
  return Peer::Retrieval::kMove;
}

Peer ReadPeer(const SettingsTable& peers, const std::string& name, const Settings& settings,
              bool insecure) {
  // Names go into the log and the labels of metrics.
  if (name.empty() || !std::ranges::all_of(name, [](unsigned char c) {
        return std::isalnum(c) || c == '-' || c == '_';
      })) {
    peers.Refuse(name, "must be named with letters, digits, - and _");
  }
  const SettingsTable table =
      *peers.Table(name, {"ae-title", "host", "port", "calls-from", "may-push", "results-to",
                          "fetch", "tls", "tls-name"});
  Peer peer{name, ReadAeTitle(table)};
  const std::string& host = peer.address.host = table.RequiredText("host");
  if (!IsHost(host)) table.Refuse("host", "must be a name or an IPv4 address, without a port");
  peer.address.port = static_cast<int>(table.Integer("port", 1, UINT16_MAX).value_or(0));
  peer.calls_from = table.Texts("calls-from").value_or(std::vector{host});
  for (const std::string& source : peer.calls_from) {
    if (IsHost(source) || Subnet::Parse(source)) continue;
    table.Refuse("calls-from", "must list names, IPv4 addresses, or subnets such as 10.1.0.0/16");
  }
  peer.may_push = table.Flag("may-push").value_or(true);
  peer.retrieval = ReadRetrieval(table, peer, settings);

  peer.results_to = table.Text("results-to").value_or(name);
  if (!peers.Has(peer.results_to)) table.Refuse("results-to", "is not the name of a peer");
  if (const SettingsTable destination = *peers.Table(peer.results_to); !destination.Has("port")) {
    destination.Refuse("port", fmt::format("is missing: the results of {} go there, unless its "
                                           "results-to names another peer",
                                           name));
  }

  peer.tls = table.Flag("tls").value_or(settings.tls.has_value());
  if (peer.tls && !settings.tls) table.Refuse("tls", "needs the files of [pacs.tls]");
  peer.tls_name = table.Text("tls-name").value_or(host);
  if (!IsHost(peer.tls_name)) table.Refuse("tls-name", "must be a name or an IPv4 address");
  if (peer.address.port != 0 && !peer.tls && !insecure && !IsLoopback(host)) {
    table.Refuse("host", kNeedsTls);
  }
  return peer;
}

Settings ReadSettings(const SettingsTable& table) {
  Settings settings;
  if (table.Has("ae-title")) settings.ae_title = ReadAeTitle(table);
  if (const auto tls = table.Table("tls", {"certificate", "key", "authorities"})) {
    settings.tls = {tls->RequiredPath("certificate"), tls->RequiredPath("key"),
                    tls->RequiredPath("authorities")};
  }
  const bool insecure = table.Flag("insecure").value_or(false);
  if (const auto listen = table.Text("listen")) {
    settings.listen = ParseAddress(*listen);
    if (!settings.listen || !IsHost(settings.listen->host)) {
      table.Refuse("listen", R"(must be HOST:PORT on IPv4, such as "127.0.0.1:11112")");
    }
    if (!settings.tls && !insecure && !IsLoopback(settings.listen->host)) {
      table.Refuse("listen", kNeedsTls);
    }
  }

  settings.quiet_s = table.Positive("quiet-seconds").value_or(settings.quiet_s);
  settings.timeout_s =
      static_cast<int>(table.Integer("timeout-seconds", 1, 3600).value_or(settings.timeout_s));
  settings.first_retry_s = table.Positive("retry-seconds").value_or(settings.first_retry_s);
  if (const auto days = table.Positive("retry-days")) settings.give_up_s = *days * kDayS;
  if (const auto days = table.Positive("keep-days")) settings.keep_s = *days * kDayS;

  const auto peers = table.Table("peers");
  if (!peers || peers->Keys().empty()) table.Refuse("peers", "has none: add [pacs.peers.NAME]");
  for (const std::string& name : peers->Keys()) {
    if (name == "ae-title") table.Refuse("peers", "must each be headed [pacs.peers.NAME]");
    settings.peers[name] = ReadPeer(*peers, name, settings, insecure);
  }
  if (table.Has("rules")) settings.rules.clear();
  for (const SettingsTable& rule :
       table.Tables("rules", {"modality", "description", "not-description", "min-slices",
                              "max-slices", "min-thickness-mm", "max-thickness-mm"})) {
    settings.rules.push_back(ReadRule(rule));
  }
  return settings;
}

}  // namespace

Settings ParseSettings(std::string_view toml, const std::filesystem::path& file) {
  toml::table document;
  try {
    document = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    throw Refusal(
        fmt::format("{}, line {}: this is not TOML, in which text needs straight quotes "
                    "and a name comes once ({})",
                    file.string(), error.source().begin.line, error.description()));
  }
  const auto table =
      SettingsTable(document, "", file, {"pacs"})
          .Table("pacs", {"listen", "ae-title", "insecure", "quiet-seconds", "timeout-seconds",
                          "retry-seconds", "retry-days", "keep-days", "tls", "peers", "rules"});
  return table ? ReadSettings(*table) : Settings();
}

}  // namespace tomoseg::pacs
