#include "server/access_options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/error.h"
#include "server/pacs/address.h"

namespace tomoseg {
namespace {

std::string CheckedCaller(const std::string& option, const std::string& name) {
  if (name.starts_with(kCertificatePrefix) || name.starts_with(kTokenPrefix)) return name;
  throw Refusal(option + " takes a caller as the audit log names it, such as token:alice or " +
                "cert:CN=alice");
}

void AddFile(CLI::App& app, const std::string& option, std::filesystem::path& path,
             const std::string& help) {
  const auto set = [option, &path](const std::string& text) {
    // As from an unset variable, which must not turn a safeguard off.
    if (text.empty()) throw Refusal(option + " is empty");
    // Links stay unresolved, since Kubernetes changes a secret by changing a link.
    path = std::filesystem::absolute(text);
  };
  app.add_option_function<std::string>(option, set, help)->type_name("FILE");
}

void AddCallers(CLI::App& app, const std::string& option, std::set<std::string>& callers,
                const std::string& help) {
  const auto add = [option, &callers](const std::vector<std::string>& names) {
    for (const std::string& name : names) callers.insert(CheckedCaller(option, name));
  };
  app.add_option_function<std::vector<std::string>>(option, add, help)->type_name("CALLER");
}

void AddQuota(CLI::App& app, const std::string& option, Quota& quota, const std::string& unit,
              const CLI::Validator& read, const std::string& help) {
  const auto add = [option, read, &quota](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t sign = value.rfind('=');
      std::string number = sign == std::string::npos ? value : value.substr(sign + 1);
      int64_t bound = 0;
      if (!read(number).empty() || !CLI::detail::lexical_cast(number, bound)) {
        throw Refusal(fmt::format("{} cannot be {}", option, value));
      }
      if (sign == std::string::npos) {
        quota.for_all = bound;
      } else {
        const std::string owner = value.substr(0, sign);
        quota.by_owner[owner == kLocalOwner ? owner : CheckedCaller(option, owner)] = bound;
      }
    }
  };
  app.add_option_function<std::vector<std::string>>(option, add, help)
      ->type_name("[CALLER=]" + unit);
}

}  // namespace

void AddAccessOptions(CLI::App& app, AccessSettings& settings) {
  app.option_defaults()->group("Callers");
  AddFile(app, "--tls-cert", settings.tls.certificate, "Serve TLS with this certificate chain");
  AddFile(app, "--tls-key", settings.tls.key, "Its private key");
  AddFile(app, "--client-ca", settings.tls.client_ca,
          "Admit callers with a certificate from these authorities");
  AddFile(app, "--tokens", settings.tokens, "Admit callers with a token; each line is NAME TOKEN");
  app.add_flag("--insecure", settings.insecure,
               "Allow a --listen address beyond loopback without both TLS and authentication");
  AddCallers(app, "--operator", settings.operators,
             "Who has the gateway's jobs, and those from before callers were authenticated");
  AddCallers(app, "--may-fetch", settings.may_fetch, "Who else may fetch series from a PACS");

  const CLI::Validator count = CLI::Range(0, 1'000'000);
  AddQuota(app, "--quota-size", settings.quotas.bytes, "SIZE", CLI::AsSizeValue(true),
           "The most that a caller may store; 0 is no bound [1TiB if authenticated]");
  AddQuota(app, "--quota-jobs", settings.quotas.jobs, "N", count,
           "A caller's most unfinished jobs [2000 if authenticated]");
  AddQuota(app, "--quota-streams", settings.quotas.streams, "N", count,
           "A caller's most open streams [256 if authenticated]");
  app.add_option("--max-streams", settings.max_streams, "The most open streams here [2048]")
      ->check(CLI::Range(1, 1'000'000));
  app.add_option("--max-buffer-size", settings.max_buffer_bytes,
                 "The most memory for messages that are arriving [1GiB]")
      ->transform(CLI::AsSizeValue(true))
      ->check(CLI::Range(int64_t{128} << 20, INT64_MAX));
  app.option_defaults()->group("Options");
}

void CheckAccess(const std::string& listen, const AccessSettings& settings) {
  const TlsFiles& tls = settings.tls;
  if (tls.certificate.empty() != tls.key.empty()) {
    throw Refusal("--tls-cert and --tls-key go together");
  }
  if (!tls.client_ca.empty() && !settings.HasTls()) throw Refusal("--client-ca needs --tls-cert");
  if (!settings.Authenticates() && !(settings.operators.empty() && settings.may_fetch.empty())) {
    throw Refusal("--operator and --may-fetch need --client-ca or --tokens");
  }
  if (listen.empty()) {
    if (settings.HasTls() || settings.Authenticates())
      throw Refusal("TLS and tokens need --listen");
    return;
  }
  const std::optional<pacs::Address> parts = pacs::ParseAddress(listen);
  if (!parts) throw Refusal("--listen takes HOST:PORT, such as 127.0.0.1:7400");
  if (settings.insecure || pacs::IsLoopback(parts->host)) return;
  if (!settings.HasTls() || !settings.Authenticates()) {
    throw Refusal("--listen " + listen + " would show scans to anyone on the network: give " +
                  "--tls-cert and --tls-key with --client-ca or --tokens, or say --insecure");
  }
}

}  // namespace tomoseg
