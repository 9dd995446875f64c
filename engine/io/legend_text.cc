#include "engine/io/legend_text.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "engine/io/text.h"

namespace tomoseg {
namespace {

using nlohmann::json;

constexpr const char* kKey = "tomoseg_legend";

std::optional<Rgb> ParseHexColour(std::string_view text) {
  if (text.size() != 7 || text[0] != '#') return std::nullopt;
  uint32_t value = 0;
  if (std::from_chars(text.begin() + 1, text.end(), value, 16).ptr != text.end()) return {};
  return Rgb{static_cast<uint8_t>(value >> 16), static_cast<uint8_t>(value >> 8),
             static_cast<uint8_t>(value)};
}

}  // namespace

std::string EncodeLegend(const Legend& legend) {
  json entries = json::object();
  for (const auto& [label, style] : legend) {
    json& entry = entries[std::to_string(label)] = json::object();
    if (!style.name.empty()) entry["name"] = style.name;
    if (style.colour) entry["colour"] = fmt::format("#{:02x}", fmt::join(*style.colour, ""));
    if (!style.extras.empty()) entry["extras"] = style.extras;
  }
  return json{{kKey, entries}}.dump(-1, ' ', /*ensure_ascii=*/true, json::error_handler_t::replace);
}

Legend DecodeLegend(std::string_view text) {
  Legend legend;
  try {
    const json root = json::parse(text.substr(0, text.find('\0')));
    for (const auto& [key, entry] : root.at(kKey).items()) {
      const std::optional<int64_t> label = ParseInteger(key);
      if (!label || !std::in_range<Label>(*label)) return {};
      LabelStyle& style = legend[*label];
      style.name = entry.value("name", "");
      style.colour = ParseHexColour(entry.value("colour", ""));
      style.extras = entry.value("extras", style.extras);
    }
  } catch (const json::exception&) {
    return {};
  }
  return legend;
}

std::string ToUtf8(std::string_view text) {
  try {
    json(text).dump();
    return std::string(text);
  } catch (const json::type_error&) {
    std::string utf8;
    for (const uint8_t byte : text) {
      if (byte >= 0x80) utf8 += static_cast<char>(0xc0 | byte >> 6);
      utf8 += static_cast<char>(byte >= 0x80 ? byte & 0xbf : byte);
    }
    return utf8;
  }
}

std::optional<Rgb> ParseColour(std::string_view fractions) {
  const std::vector<double> parts = ParseNumbers(fractions);
  if (parts.size() < 3) return std::nullopt;
  Rgb colour;
  for (int i = 0; i < 3; ++i) colour[i] = std::lround(255 * std::clamp(parts[i], 0.0, 1.0));
  return colour;
}

std::string FractionsOf(const Rgb& colour) {
  return fmt::format("{:g} {:g} {:g}", colour[0] / 255.0, colour[1] / 255.0, colour[2] / 255.0);
}

Rgb ColourOf(Label label, const LabelStyle& style) {
  if (style.colour) return *style.colour;
  // Hues a golden angle apart.
  constexpr double kGoldenTurn = 0.381966;
  Rgb colour;
  for (int i = 0; i < 3; ++i) {
    const double turns = (label - 1) * kGoldenTurn - i / 3.0;
    colour[i] = std::lround(150 + 100 * std::cos(2 * M_PI * turns));
  }
  return colour;
}

}  // namespace tomoseg
