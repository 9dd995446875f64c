#pragma once

// The list of the files that a stage leaves in its scratch folder, by which the next one knows
// that they are all there, and are of its own release.

#include <cstdint>
#include <filesystem>
#include <string>

namespace tomoseg {

/// Returns the files' bytes. With `syncs`, they outlast a crash of this machine.
int64_t WriteManifest(const std::filesystem::path& folder, const std::string& release, bool syncs);

bool MatchesManifest(const std::filesystem::path& folder, const std::string& release);

/// Puts all files below `folder` on disk.
void SyncFiles(const std::filesystem::path& folder);

}  // namespace tomoseg
