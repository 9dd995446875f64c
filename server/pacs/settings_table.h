#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tomoseg::pacs {

/// A TOML table of settings. Whatever is wrong with one is refused by its file, line and name.
class SettingsTable {
 public:
  /// Refuses a key that is not among `known`, unless that is empty.
  SettingsTable(const toml::table& table, std::string name, std::filesystem::path file,
                const std::vector<std::string_view>& known);

  /// `complaint` goes on from the setting's name.
  [[noreturn]] void Refuse(std::string_view key, std::string_view complaint) const;

  bool Has(std::string_view key) const { return table_.contains(key); }
  std::vector<std::string> Keys() const;

  // Each is nothing if the key is absent.

  std::optional<bool> Flag(std::string_view key) const;
  std::optional<int64_t> Integer(std::string_view key, int64_t least, int64_t most) const;
  std::optional<double> Positive(std::string_view key) const;
  std::optional<std::string> Text(std::string_view key) const;
  /// A list of texts, or one alone.
  std::optional<std::vector<std::string>> Texts(std::string_view key) const;
  std::optional<SettingsTable> Table(std::string_view key,
                                     const std::vector<std::string_view>& known = {}) const;
  /// An array of tables.
  std::vector<SettingsTable> Tables(std::string_view key,
                                    const std::vector<std::string_view>& known) const;

  std::string RequiredText(std::string_view key) const;
  /// Of a file that exists.
  std::filesystem::path RequiredPath(std::string_view key) const;

 private:
  std::string NameOf(std::string_view key) const;

  const toml::table& table_;
  std::string name_;
  std::filesystem::path file_;
};

}  // namespace tomoseg::pacs
