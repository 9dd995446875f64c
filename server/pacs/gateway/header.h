#pragma once

// What the gateway reads in the files that peers send.

#include <filesystem>

#include "server/pacs/inbox.h"

namespace tomoseg::pacs {

struct Header {
  /// Without its file. What could not be read is empty.
  Arrival arrival;
  bool is_whole = false;
  /// It is certainly part of no volume: a report, a screenshot, a localizer or an object of ours.
  bool is_no_slice = false;
};

/// Reads what it can of any file, and even of none.
Header ReadHeader(const std::filesystem::path& path);

/// Whether the files have the same patient, study, place and values, whatever their transfer
/// syntaxes and other attributes.
bool HoldSameImage(const std::filesystem::path& first, const std::filesystem::path& second);

}  // namespace tomoseg::pacs
