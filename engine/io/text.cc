#include "engine/io/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>

#include "engine/io/legend_text.h"

namespace tomoseg {
namespace {

template <typename T>
std::optional<T> Parse(std::string_view text) {
  text = Trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kWhiteSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::optional<int64_t> ParseInteger(std::string_view text) { return Parse<int64_t>(text); }
std::optional<double> ParseNumber(std::string_view text) { return Parse<double>(text); }

std::vector<double> ParseNumbers(std::string_view text) {
  constexpr std::string_view kSeparators = " \t\r\n,;";
  std::vector<double> numbers;
  size_t end = 0;
  for (size_t begin = 0; (begin = text.find_first_not_of(kSeparators, end)) != text.npos;) {
    end = text.find_first_of(kSeparators, begin);
    const std::optional<double> number = ParseNumber(text.substr(begin, end - begin));
    if (!number || !std::isfinite(*number)) break;
    numbers.push_back(*number);
  }
  return numbers;
}

std::string QuotedForMessage(std::string_view name) {
  constexpr size_t kMostBytes = 80;
  std::string text = ToUtf8(name);
  std::ranges::replace_if(text, [](uint8_t c) { return c < ' ' || c == 0x7f; }, ' ');
  if (text.size() > kMostBytes) {
    size_t end = kMostBytes;
    while ((text[end] & 0xc0) == 0x80) --end;  // Within a character.
    text.replace(end, std::string::npos, "...");
  }
  return '"' + text + '"';
}

std::string ListForMessage(const std::vector<std::string>& items) {
  const size_t shown = std::min<size_t>(items.size(), 12);
  return fmt::format("{}{}", fmt::join(std::span(items).first(shown), ", "),
                     shown < items.size() ? fmt::format(" and {} more", items.size() - shown) : "");
}

std::string_view ValueOf(const Fields& fields, std::string_view key) {
  const auto found = fields.find(key);
  return found != fields.end() ? found->second : std::string_view();
}

}  // namespace tomoseg
