#include "client/credentials.h"

#include <arpa/inet.h>

#include <cstdlib>
#include <system_error>

#include "base/error.h"
#include "base/token.h"

namespace tomoseg {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool Switch(const char* name) {
  const std::string value = Variable(name);
  if (value == "1" || value == "true") return true;
  if (value.empty() || value == "0" || value == "false") return false;
  throw Refusal(std::string(name) + " is 1 or 0");
}

/// By the text alone: what a name resolves to can change.
bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && host.starts_with("127."));
}

std::string Checked(const std::string& text, const std::string& source) {
  constexpr const char* kBlanks = " \t\r\n";
  const size_t begin = std::min(text.find_first_not_of(kBlanks), text.size());
  std::string token = text.substr(begin, text.find_last_not_of(kBlanks) + 1 - begin);
  if (!IsToken(token)) throw Refusal(source + " must hold one token and no more: " + kTokenRule);
  return token;
}

}  // namespace

Credentials Credentials::FromEnvironment() {
  return {.tls = Switch("TOMOSEG_TLS"),
          .tls_ca = Variable("TOMOSEG_TLS_CA"),
          .tls_cert = Variable("TOMOSEG_TLS_CERT"),
          .tls_key = Variable("TOMOSEG_TLS_KEY"),
          .token_file = Variable("TOMOSEG_TOKEN_FILE"),
          .token = Variable("TOMOSEG_TOKEN"),
          .insecure = Switch("TOMOSEG_INSECURE")};
}

bool Credentials::UsesTls(const std::string& address) const {
  if (address.starts_with("unix:")) return false;
  if (tls || !tls_ca.empty() || !tls_cert.empty() || !tls_key.empty()) return true;
  return !(token.empty() && token_file.empty()) && !insecure && !IsLoopback(address);
}

std::string Credentials::Token() const {
  if (token_file.empty()) return token.empty() ? "" : Checked(token, "TOMOSEG_TOKEN");
  // No message has the path, which may be a token that was given by mistake.
  try {
    return Checked(ReadTokenFile(token_file), "--token-file");
  } catch (const std::system_error& error) {
    throw Refusal(std::string("--token-file: ") + error.what());
  }
}

}  // namespace tomoseg
