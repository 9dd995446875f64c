#include "client/cli/time_point_folder.h"

#include <fmt/format.h>

#include "client/cli/files.h"

namespace tomoseg {

TimePointFolder::TimePointFolder(std::filesystem::path folder, std::vector<LocalInput> inputs)
    : folder_(std::move(folder)), inputs_(std::move(inputs)) {
  if (!folder_.empty()) MakeFolder(folder_);
}

void TimePointFolder::SaveNew(Session& session, const v1::Job& job) {
  if (folder_.empty()) return;
  for (const v1::Part& part : job.parts()) {
    if (!seen_.insert(part.time_point()).second) continue;
    const auto path = folder_ / fmt::format("t{:04}{}", part.time_point(), EndingOf(job.format()));
    if (IsInput(path, inputs_)) continue;
    PendingFile file(path);
    session.client().Download(part.labels(), file.file(), {}, session.stop());
    file.Commit();
  }
}

}  // namespace tomoseg
