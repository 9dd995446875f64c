#pragma once

// gRPC takes faulty PEM files without a word, and then fails each handshake. These throw a Refusal
// that names the option instead.

#include <filesystem>
#include <string>

namespace tomoseg {

/// Of --tls-cert and --tls-key.
void CheckIdentity(const std::filesystem::path& certificate, const std::filesystem::path& key);
void CheckAuthority(const std::filesystem::path& certificates, const std::string& option);

}  // namespace tomoseg
