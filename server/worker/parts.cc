#include "server/worker/parts.h"

#include "engine/core/progress.h"
#include "server/jobs/queue.h"

namespace tomoseg {

PartFiles Parts::operator[](int64_t time) const { return queue_.Part(lease_, time); }

void Parts::Keep(int64_t time, const PartFiles& files) const {
  std::map<std::string, SealedFile> sealed;
  for (const auto& [role, path] : files) sealed[role] = SealedFile::From(path);
  if (!queue_.KeepPart(lease_, time, sealed)) throw Cancelled();
}

}  // namespace tomoseg
