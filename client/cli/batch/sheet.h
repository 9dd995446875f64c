#pragma once

// CSV as spreadsheets save and open it.

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tomoseg {

using Cells = std::vector<std::string>;

struct SheetRow {
  /// As a spreadsheet counts, from 1.
  int number = 0;
  /// In UTF-8, without blanks around them.
  Cells cells;
};

struct Sheet {
  char separator = ',';
  Cells header;
  /// Those below the header.
  std::vector<SheetRow> rows;
};

/// Reads UTF-8, or UTF-16 with a byte order mark. The header is the first row that `is_header`,
/// with commas, semicolons or tabs between its cells; if none is, it is empty. Throws a Refusal for
/// what is not such a file.
Sheet ReadSheet(const std::filesystem::path& path,
                const std::function<bool(const Cells&)>& is_header);

/// Builds a file for the spreadsheet that saved one with `separator`.
class SheetWriter {
 public:
  explicit SheetWriter(char separator) : separator_(separator) {}

  /// Text that would be taken for a formula gets an apostrophe before it.
  void AddText(std::string text);
  /// With a decimal comma where semicolons separate, which is why spreadsheets use those.
  void AddNumber(double number);
  void EndRow();

  const std::string& text() const { return text_; }

 private:
  char separator_;
  /// Without the byte order mark, Excel reads the system's code page.
  std::string text_ = "\xEF\xBB\xBF";
};

}  // namespace tomoseg
