#pragma once

#include <cstddef>
#include <string_view>

namespace tomoseg {

/// Whether `text` can stand as a DICOM UID, and so is no wildcard and no list. Leading zeros pass,
/// since scanners write them.
inline bool IsUid(std::string_view text) {
  constexpr size_t kLongestUid = 64;
  return !text.empty() && text.size() <= kLongestUid &&
         text.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace tomoseg
