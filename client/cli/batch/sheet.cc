#include "client/cli/batch/sheet.h"

#include <csv.h>
#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>

#include "base/error.h"
#include "base/file.h"

namespace tomoseg {
namespace {

constexpr size_t kMaxBytes = size_t{16} << 20;

std::string ReadText(const std::filesystem::path& path) {
  const MappedFile file(path);
  if (file.text().size() > kMaxBytes) throw Refusal("it is over 16 MiB, and so not a list");
  std::string bytes(file.text());
  const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", is_wide ? "UTF-16" : "UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread > 0 || text.find('\0') != std::string::npos) {
    throw Refusal(fmt::format("line {} is not UTF-8 text: save the list as \"CSV UTF-8\"",
                              1 + std::ranges::count(text.substr(0, text.find('\0')), '\n')));
  }
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

std::string Trimmed(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00A0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return std::string(text);
}

struct Parsed {
  /// The last is the one being read.
  std::vector<Cells> rows = {{}};
  bool after_return = false;
  bool is_sound = false;
};

Parsed Parse(const std::string& text, char separator) {
  const auto add_cell = [](void* cell, size_t size, void* parsed) {
    static_cast<Parsed*>(parsed)->rows.back().push_back(Trimmed({static_cast<char*>(cell), size}));
  };
  const auto end_row = [](int terminator, void* state) {
    Parsed& parsed = *static_cast<Parsed*>(state);
    const bool ends_pair = parsed.after_return && terminator == '\n' && parsed.rows.back().empty();
    if (!ends_pair) parsed.rows.emplace_back();
    parsed.after_return = terminator == '\r';
  };
  Parsed parsed;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char c) { return static_cast<int>(c == ' '); });
  parsed.is_sound =
      csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &parsed) == text.size() &&
      csv_fini(&parser, add_cell, end_row, &parsed) == 0;
  csv_free(&parser);
  return parsed;
}

}  // namespace

Sheet ReadSheet(const std::filesystem::path& path,
                const std::function<bool(const Cells&)>& is_header) {
  const std::string text = ReadText(path);
  for (const char separator : {',', ';', '\t'}) {
    const Parsed parsed = Parse(text, separator);
    const auto header = std::ranges::find_if(parsed.rows, is_header);
    if (header == parsed.rows.end()) continue;
    if (!parsed.is_sound) {
      throw Refusal(fmt::format("row {} has a quotation mark that is out of place or never closed",
                                parsed.rows.size()));
    }
    Sheet sheet = {separator, *header};
    for (auto row = header + 1; row != parsed.rows.end(); ++row) {
      sheet.rows.push_back({static_cast<int>(row - parsed.rows.begin()) + 1, *row});
    }
    return sheet;
  }
  return {};
}

void SheetWriter::AddText(std::string text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != text.npos) {
    text.insert(text.begin(), '\'');
  }
  std::string quoted(2 * text.size() + 2, '\0');
  quoted.resize(text.empty() ? 0
                             : csv_write(quoted.data(), quoted.size(), text.data(), text.size()));
  text_ += quoted + separator_;
}

void SheetWriter::AddNumber(double number) {
  std::string digits = fmt::format("{:.12g}", number);
  if (separator_ == ';') std::ranges::replace(digits, '.', ',');
  text_ += digits + separator_;
}

void SheetWriter::EndRow() { text_.replace(text_.size() - 1, 1, "\r\n"); }

}  // namespace tomoseg
