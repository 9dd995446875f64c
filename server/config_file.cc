#include "server/config_file.h"

#include <fmt/format.h>

#include <sstream>

#include "base/error.h"

namespace tomoseg {

std::vector<CLI::ConfigItem> ConfigFile::from_config(std::istream& input) const {
  const std::filesystem::path file = app_.get_config_ptr()->results().back();
  std::stringstream options;
  bool in_tables = false;
  for (std::string line; std::getline(input, line);) {
    line.erase(line.find_last_not_of('\r') + 1);
    if (line.find('\0') != std::string::npos || line.find('\r') != std::string::npos) {
      throw Refusal(file.string() + ": save it as UTF-8, with the line ends of Unix or Windows");
    }
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    in_tables = in_tables || CLI::detail::trim_copy(line).starts_with('[');
    if (!in_tables) options << line << '\n';
    // Blank lines stand for the options, so that refusals count lines as the file does.
    pacs_.toml += (in_tables ? line : "") + '\n';
  }
  std::vector<CLI::ConfigItem> items = ConfigBase::from_config(options);
  for (const CLI::ConfigItem& item : items) {
    if (app_.get_option_no_throw("--" + item.fullname()) != nullptr) continue;
    throw Refusal(fmt::format(
        "{}: {} is not known; before the first table, such as [pacs], come the options of --help",
        file.string(), item.fullname()));
  }
  pacs_.file = std::filesystem::absolute(file);
  pacs_.settings = pacs::ParseSettings(pacs_.toml, pacs_.file);
  return items;
}

}  // namespace tomoseg
