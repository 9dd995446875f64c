#pragma once

#include <tiffio.h>

#include <filesystem>
#include <memory>

#include "base/file.h"

namespace tomoseg::stacks {

using TiffHandle = std::unique_ptr<TIFF, decltype(&TIFFCleanup)>;

/// Null if libtiff cannot open it. `file` must outlive the handle, and `mode` is as for TIFFOpen.
/// The library's messages are dropped, since they may quote the file.
inline TiffHandle OpenTiffHandle(const File& file, const char* mode) {
  constexpr tmsize_t kMostBytesAtOnce = tmsize_t{1} << 32;
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  const auto drop = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), drop, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), drop, nullptr);
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kMostBytesAtOnce);
  return {TIFFFdOpenExt(file.descriptor(), "", mode, options.get()), TIFFCleanup};
}

/// A tag with one value, or else its default, or else zero.
template <typename T>
T FieldOf(TIFF* tiff, uint32_t tag) {
  T value{};
  TIFFGetFieldDefaulted(tiff, tag, &value);
  return value;
}

}  // namespace tomoseg::stacks
