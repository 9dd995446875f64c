#include "server/pacs/settings_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace tomoseg::pacs {

SettingsTable::SettingsTable(const toml::table& table, std::string name, std::filesystem::path file,
                             const std::vector<std::string_view>& known)
    : table_(table), name_(std::move(name)), file_(std::move(file)) {
  if (known.empty()) return;
  for (const std::string& key : Keys()) {
    if (std::ranges::count(known, key) > 0) continue;
    Refuse(key, fmt::format("is not known; here you can set {}", fmt::join(known, ", ")));
  }
}

std::string SettingsTable::NameOf(std::string_view key) const {
  return fmt::format("{}{}{}", name_, name_.empty() ? "" : ".", key);
}

void SettingsTable::Refuse(std::string_view key, std::string_view complaint) const {
  const toml::node& place = Has(key) ? *table_.get(key) : table_;
  throw Refusal(fmt::format("{}, line {}: {} {}", file_.string(), place.source().begin.line,
                            NameOf(key), complaint));
}

std::vector<std::string> SettingsTable::Keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : table_) keys.emplace_back(key.str());
  return keys;
}

std::optional<bool> SettingsTable::Flag(std::string_view key) const {
  const std::optional<bool> value = table_[key].value_exact<bool>();
  if (Has(key) && !value) Refuse(key, "must be true or false, without quotes");
  return value;
}

std::optional<int64_t> SettingsTable::Integer(std::string_view key, int64_t least,
                                              int64_t most) const {
  const std::optional<int64_t> value = table_[key].value_exact<int64_t>();
  if (Has(key) && (!value || *value < least || *value > most)) {
    Refuse(key, fmt::format("must be a whole number from {} to {}, without quotes", least, most));
  }
  return value;
}

std::optional<double> SettingsTable::Positive(std::string_view key) const {
  const std::optional<double> value = table_[key].value<double>();
  if (Has(key) && !(value > 0 && std::isfinite(*value))) {
    Refuse(key, "must be a number above 0, without quotes or a unit");
  }
  return value;
}

std::optional<std::string> SettingsTable::Text(std::string_view key) const {
  std::optional<std::string> value = table_[key].value_exact<std::string>();
  if (Has(key) && !value) Refuse(key, "must be text in quotes");
  return value;
}

std::optional<std::vector<std::string>> SettingsTable::Texts(std::string_view key) const {
  if (!Has(key)) return std::nullopt;
  const toml::array* list = table_[key].as_array();
  if (list == nullptr) return std::vector{*Text(key)};
  if (!list->is_homogeneous(toml::node_type::string)) {
    Refuse(key, "must list one or more texts in quotes");
  }
  std::vector<std::string> texts;
  for (const toml::node& entry : *list) texts.push_back(entry.as_string()->get());
  return texts;
}

std::optional<SettingsTable> SettingsTable::Table(
    std::string_view key, const std::vector<std::string_view>& known) const {
  if (!Has(key)) return std::nullopt;
  const toml::table* table = table_[key].as_table();
  if (table == nullptr) Refuse(key, "must be a table, headed in single brackets");
  return SettingsTable(*table, NameOf(key), file_, known);
}

std::vector<SettingsTable> SettingsTable::Tables(std::string_view key,
                                                 const std::vector<std::string_view>& known) const {
  if (!Has(key)) return {};
  if (!table_[key].is_array_of_tables()) {
    Refuse(key, fmt::format("must each be headed [[{}]]", NameOf(key)));
  }
  std::vector<SettingsTable> tables;
  for (const toml::node& entry : *table_[key].as_array()) {
    tables.emplace_back(*entry.as_table(), NameOf(key), file_, known);
  }
  return tables;
}

std::string SettingsTable::RequiredText(std::string_view key) const {
  if (!Has(key)) Refuse(key, "is missing");
  return *Text(key);
}

std::filesystem::path SettingsTable::RequiredPath(std::string_view key) const {
  std::filesystem::path path = file_.parent_path() / RequiredText(key);
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) {
    Refuse(key, fmt::format("names {}, which is no file", path.string()));
  }
  return path;
}

}  // namespace tomoseg::pacs
