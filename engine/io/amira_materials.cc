#include "engine/io/amira_materials.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "engine/io/legend_text.h"
#include "engine/io/text.h"

namespace tomoseg::amira {
namespace {

// A material is called by an identifier. Where that is not the label's name, a parameter has the
// name with other characters as $XX, since readers differ on what they allow between quotes.
constexpr std::string_view kNameKey = "TomosegName";
constexpr std::string_view kFillerKey = "TomosegFiller";
/// A name that Amira itself took for an identifier goes back as it came.
const std::string kIdentifierExtra = "amira.identifier";

bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool IsPlain(char c) { return IsLetter(c) || (c >= '0' && c <= '9') || c == '-'; }

std::string Escaped(std::string_view name) {
  std::string text;
  for (const char c : name) {
    text += IsPlain(c) || c == ' ' ? std::string(1, c)
                                   : fmt::format("${:02X}", static_cast<uint8_t>(c));
  }
  return text;
}

std::string Unescaped(std::string_view text) {
  std::string name;
  for (size_t at = 0; at < text.size(); ++at) {
    uint8_t byte = text[at];
    if (byte == '$' && at + 2 < text.size()) {
      std::from_chars(&text[at + 1], &text[at + 1] + 2, byte, 16);
      at += 2;
    }
    name += static_cast<char>(byte);
  }
  return name;
}

/// How the identifier for `name` starts. A number may follow, to make it unique.
std::string StemOf(std::string_view name) {
  std::string stem = !name.empty() && IsLetter(name[0]) ? "" : "Material";
  for (const char c : name) stem += IsPlain(c) ? c : '_';
  return stem;
}

std::string IdentifierOf(Label label, const LabelStyle& style) {
  if (style.name.empty()) return StemOf("") + std::to_string(label);
  const auto original = style.extras.find(kIdentifierExtra);
  const bool is_one_word = std::ranges::none_of(style.name, [](uint8_t c) {
    return c <= ' ' || std::string_view(",{}\"#@").find(c) != std::string_view::npos;
  });
  const bool keep = original != style.extras.end() && original->second == style.name && is_one_word;
  return keep ? style.name : StemOf(style.name);
}

std::string NameOf(const Parameter& material) {
  if (const Parameter& exact = material[kNameKey]; !exact.name.empty()) {
    const std::string name = Unescaped(exact.value);
    // Otherwise the material has been renamed in Amira since.
    const std::string stem = StemOf(name);
    if (material.name.starts_with(stem) &&
        material.name.find_first_not_of("_0123456789", stem.size()) == std::string::npos) {
      return name;
    }
  }
  return material.name.empty() ? material["Name"].value : material.name;
}

}  // namespace

Legend LegendOf(const Parameter& materials, Numbering numbering) {
  Legend legend;
  int64_t position = 0;
  for (const Parameter& material : materials.children) {
    if (!material.is_block) continue;
    int64_t label = position++;
    if (numbering == Numbering::kById) label = ParseInteger(material["Id"].value).value_or(label);
    LabelStyle style{ToUtf8(NameOf(material)), ParseColour(material["Color"].value)};
    if (style.name == ToUtf8(material.name) && style.name != StemOf(style.name)) {
      style.extras[kIdentifierExtra] = style.name;
    }
    const bool is_filler = !material[kFillerKey].name.empty() && style.name.empty();
    if (std::in_range<Label>(label) && !is_filler) legend[label] = style;
  }
  return legend;
}

std::string MaterialsOf(const Legend& legend) {
  std::string text = "    Materials {\n";
  std::set<std::string> taken;
  const int last = legend.empty() ? 0 : legend.rbegin()->first;
  for (int label = 0; label <= last; ++label) {
    const auto found = legend.find(label);
    LabelStyle style = found != legend.end() ? found->second : LabelStyle();
    if (label == 0 && style.name.empty()) style.name = "Exterior";

    std::string identifier = IdentifierOf(label, style);
    while (!taken.insert(identifier).second) identifier += fmt::format("_{}", label);

    std::vector<std::string> fields = {fmt::format("Id {}", label)};
    if (label > 0 || style.colour) fields.push_back("Color " + FractionsOf(ColourOf(label, style)));
    if (identifier != style.name) {
      fields.push_back(fmt::format("{} \"{}\"", kNameKey, Escaped(style.name)));
    }
    if (label > 0 && found == legend.end()) fields.push_back(fmt::format("{} 1", kFillerKey));
    text += fmt::format("        {} {{\n            {}\n        }}\n", identifier,
                        fmt::join(fields, ",\n            "));
  }
  return text + "    }\n";
}

}  // namespace tomoseg::amira
