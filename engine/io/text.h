#pragma once

// Reading the text of headers, whatever the locale.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tomoseg {

inline constexpr std::string_view kWhiteSpace = " \t\r\n";

std::string_view Trimmed(std::string_view text);
std::string Lowercase(std::string_view text);

/// Nothing unless all of `text` is one.
std::optional<int64_t> ParseInteger(std::string_view text);
std::optional<double> ParseNumber(std::string_view text);

/// The finite numbers with which `text` starts, parted by white space, commas or semicolons.
std::vector<double> ParseNumbers(std::string_view text);

/// A name from a file, in quotes, on one line and not too long.
std::string QuotedForMessage(std::string_view name);
/// The first few of `items`, parted by commas.
std::string ListForMessage(const std::vector<std::string>& items);

using Fields = std::map<std::string, std::string, std::less<>>;

/// Empty if there is no such field.
std::string_view ValueOf(const Fields& fields, std::string_view key);

}  // namespace tomoseg
