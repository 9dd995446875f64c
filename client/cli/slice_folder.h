#pragma once

// A result as a folder with a file for each slice.

#include <filesystem>
#include <string>
#include <vector>

namespace tomoseg {

/// The files in `folder` that are named as a result's slices are, such as slice_0007.tif; sorted.
std::vector<std::filesystem::path> SlicesIn(const std::filesystem::path& folder);

/// Creates `folder` with the files of a zip from the server, and returns their names. Throws unless
/// each name `is_expected`, so that a server cannot write elsewhere.
std::vector<std::string> Unzip(const std::filesystem::path& zip,
                               const std::filesystem::path& folder,
                               bool (*is_expected)(const std::string&));

/// Replaces the slices in `folder` with those in `zip`, once all are unpacked. Other files stay.
void UnpackSlices(const std::filesystem::path& zip, const std::filesystem::path& folder);

}  // namespace tomoseg
