#include "server/access/tokens.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <system_error>

#include "base/error.h"
#include "base/sha256.h"
#include "base/token.h"

namespace tomoseg {
namespace {

std::string DigestOf(std::string_view token) { return Sha256().Add(AsBytes(token)).Finish(); }

bool IsName(const std::string& text) {
  return text.size() <= 128 && std::ranges::all_of(text, [](unsigned char letter) {
           return std::isalnum(letter) != 0 ||
                  std::string_view("-._@").find(letter) != std::string_view::npos;
         });
}

/// Of the second word of a line.
std::string DigestIn(const std::string& word) {
  constexpr std::string_view kPrefix = "sha256:";
  if (!word.starts_with(kPrefix)) {
    if (!IsToken(word)) throw Refusal(kTokenRule);
    return DigestOf(word);
  }
  std::string digest = word.substr(kPrefix.size());
  for (char& digit : digest) digit = std::tolower(static_cast<unsigned char>(digit));
  if (digest.size() != 64 || digest.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw Refusal("a SHA-256 is 64 hexadecimal digits");
  }
  return digest;
}

/// Complaints quote nothing, since any word may be a token.
std::map<std::string, std::string> Parse(const std::string& text,
                                         const std::function<void(const std::string&)>& complain) {
  std::map<std::string, std::string> names;
  std::set<std::string> ambiguous;
  std::istringstream lines(text);
  const char line_end = text.find('\n') == std::string::npos ? '\r' : '\n';
  int number = 0;
  for (std::string line; std::getline(lines, line, line_end);) try {
      ++number;
      if (line.find('\0') != std::string::npos) throw Refusal("save the file as UTF-8");
      std::istringstream words(line.substr(0, line.find('#')));
      std::string name;
      std::string secret;
      if (!(words >> name)) continue;
      if (std::string more; !(words >> secret) || words >> more) {
        throw Refusal("a line is a name and a token, with blanks between them");
      }
      if (!IsName(name)) throw Refusal("a name is up to 128 ASCII letters, digits and -._@");
      const auto entry = names.try_emplace(DigestIn(secret), name).first;
      if (entry->second != name) {
        ambiguous.insert(entry->first);
        throw Refusal("an earlier line gives this token another name");
      }
    } catch (const Refusal& refusal) {
      complain(fmt::format("--tokens, line {}: {}", number, refusal.what()));
    }
  for (const std::string& digest : ambiguous) names.erase(digest);
  return names;
}

}  // namespace

Tokens::Tokens(std::filesystem::path file) try
    : file_(std::move(file)),
      text_(ReadTokenFile(file_)),
      names_by_digest_(Parse(text_, [](const std::string& fault) { throw Refusal(fault); })) {
} catch (const std::system_error& error) {
  throw Refusal(std::string("--tokens: ") + error.what());
}

std::optional<std::string> Tokens::NameOf(std::string_view token) {
  // A digest in the file could be that of an empty variable.
  if (!IsToken(token)) return std::nullopt;
  const std::scoped_lock lock(mutex_);
  if (std::string text = ReadTokenFile(file_); text != text_) {
    text_ = std::move(text);
    names_by_digest_ = Parse(text_, [](const std::string& fault) { spdlog::error(fault); });
    spdlog::info("the tokens have changed: there are now {}", names_by_digest_.size());
  }
  const auto found = names_by_digest_.find(DigestOf(token));
  return found == names_by_digest_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace tomoseg
