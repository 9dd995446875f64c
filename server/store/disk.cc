#include "server/store/disk.h"

#include "base/error.h"
#include "base/file.h"

namespace tomoseg {

int64_t Disk::FreeBytes() const {
  return static_cast<int64_t>(std::filesystem::space(folder).available);
}

void Disk::CheckRoom(int64_t bytes) const {
  if (FreeBytes() - bytes >= reserve_bytes) return;
  throw Refusal(Refusal::Kind::kTooLarge, "the server's disk is nearly full: try again later");
}

// Opening is what asks the server.
void Revalidate(const std::filesystem::path& folder) { const File opened(folder); }

}  // namespace tomoseg
