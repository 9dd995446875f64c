#include "client/cli/slice_folder.h"

#include <zip.h>

#include <algorithm>
#include <memory>
#include <regex>
#include <stdexcept>

#include "client/cli/files.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

bool IsSliceName(const std::string& name) {
  static const std::regex kName(R"(slice_[0-9]{4,9}\.(tif|png))");
  return std::regex_match(name, kName);
}

void Check(bool is_sound) {
  if (!is_sound) throw std::runtime_error("the server's zip cannot be unpacked");
}

void Extract(zip_t* zip, int64_t entry, const File& target) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> source(zip_fopen_index(zip, entry, 0),
                                                                  zip_fclose);
  Check(source != nullptr);
  std::vector<std::byte> buffer(size_t{1} << 18);
  while (const int64_t count = zip_fread(source.get(), buffer.data(), buffer.size())) {
    Check(count > 0);
    target.Append(std::span(buffer).first(count));
  }
}

}  // namespace

std::vector<fs::path> SlicesIn(const fs::path& folder) {
  std::vector<fs::path> slices;
  std::error_code absent;
  for (const fs::path& path : fs::directory_iterator(folder, absent)) {
    if (IsSliceName(path.filename())) slices.push_back(path);
  }
  std::ranges::sort(slices);
  return slices;
}

std::vector<std::string> Unzip(const fs::path& zip, const fs::path& folder,
                               bool (*is_expected)(const std::string&)) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
      zip_open(zip.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  Check(archive != nullptr);
  fs::create_directory(folder);
  std::vector<std::string> names;
  for (int64_t entry = 0; entry < zip_get_num_entries(archive.get(), 0); ++entry) {
    const char* name = zip_get_name(archive.get(), entry, 0);
    Check(name != nullptr && is_expected(name));
    Extract(archive.get(), entry, File::Create(folder / names.emplace_back(name)));
  }
  return names;
}

void UnpackSlices(const fs::path& zip, const fs::path& folder) {
  MakeFolder(folder);
  const TemporaryPath unpacked(folder);
  Unzip(zip, *unpacked, IsSliceName);
  for (const fs::path& earlier : SlicesIn(folder)) fs::remove(earlier);
  for (const fs::path& slice : SlicesIn(*unpacked)) fs::rename(slice, folder / slice.filename());
}

}  // namespace tomoseg
