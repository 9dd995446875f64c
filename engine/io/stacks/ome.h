#pragma once

// OME-TIFF: XML in the first page's description says what each page is, in this file or others.

#include "engine/io/stacks/stack.h"

namespace tomoseg::stacks {

bool IsOme(std::string_view description);

/// `file` is the contents of `own`, one of the files that were `sent`. Only those are looked at for
/// the rest of a set, and a set that they do not complete is refused.
Stack OmeStack(PagedFile file, std::string_view description, const InputFile& own,
               std::span<const InputFile> sent);

/// For pages in the order of z and then time. `info` has no 64-bit integers.
std::string OmeDescription(const VolumeInfo& info, const std::string& remarks);

}  // namespace tomoseg::stacks
