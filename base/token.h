#pragma once

// What the server and its clients agree on about bearer tokens.

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file.h"

namespace tomoseg {

inline constexpr const char* kTokenRule = "a token is at least 16 letters, digits and -._~+/=";

/// The characters are those of RFC 6750.
inline bool IsToken(std::string_view text) {
  return text.size() >= 16 && std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view("-._~+/=").find(letter) != std::string_view::npos;
         });
}

/// The text of a file with tokens, without the byte order mark that some editors add.
inline std::string ReadTokenFile(const std::filesystem::path& path) {
  const File file(path);
  std::string text(file.Size(), '\0');
  text.resize(file.ReadAt(0, std::as_writable_bytes(std::span(text))));
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace tomoseg
