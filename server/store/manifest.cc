#include "server/store/manifest.h"

#include <fmt/format.h>

#include <fstream>

#include "base/file.h"
#include "server/store/disk.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

constexpr const char* kManifest = "manifest";
constexpr const char* kEnd = "end";

}  // namespace

int64_t WriteManifest(const fs::path& folder, const std::string& release, bool syncs) {
  const fs::path manifest = folder / kManifest;
  std::string lines = release + "\n";
  int64_t bytes = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path() == manifest) continue;
    const int64_t size = entry.is_directory() ? -1 : static_cast<int64_t>(entry.file_size());
    lines += fmt::format("{} {}\n", size, entry.path().native().substr(folder.native().size() + 1));
    bytes += std::max<int64_t>(size, 0);
  }
  fs::remove(manifest);
  File::Create(manifest).Append(AsBytes(lines + kEnd));
  if (syncs) SyncFiles(folder);
  return bytes;
}

bool MatchesManifest(const fs::path& folder, const std::string& release) try {
  Revalidate(folder);
  std::ifstream manifest(folder / kManifest);
  std::string line;
  if (!std::getline(manifest, line) || line != release) return false;
  while (std::getline(manifest, line) && line != kEnd) {
    // Opening, unlike a look at the name, is sure to ask a file server.
    const File file(folder / line.substr(line.find(' ') + 1));
    if (const int64_t size = std::stoll(line); size >= 0 && file.Size() != size) return false;
  }
  return line == kEnd;
} catch (const std::exception&) {
  return false;
}

void SyncFiles(const fs::path& folder) {
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) File(path).Sync();
}

}  // namespace tomoseg
