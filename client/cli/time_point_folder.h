#pragma once

#include <filesystem>
#include <set>
#include <vector>

#include "client/cli/session.h"

namespace tomoseg {

/// Saves the time points of a job as they are finished, each under a name such as t0007.nii.gz.
class TimePointFolder {
 public:
  /// With an empty `folder` it saves nothing. It leaves alone a file that is among `inputs`.
  TimePointFolder(std::filesystem::path folder, std::vector<LocalInput> inputs);

  /// Saves the parts of `job` that no earlier snapshot had.
  void SaveNew(Session& session, const v1::Job& job);

 private:
  std::filesystem::path folder_;
  std::vector<LocalInput> inputs_;
  std::set<uint32_t> seen_;
};

}  // namespace tomoseg
