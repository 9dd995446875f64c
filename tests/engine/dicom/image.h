#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tomoseg {

inline constexpr auto kImplicit = "1.2.840.10008.1.2";
inline constexpr auto kExplicit = "1.2.840.10008.1.2.1";
inline constexpr auto kDeflated = "1.2.840.10008.1.2.1.99";
inline constexpr auto kBigEndian = "1.2.840.10008.1.2.2";
inline constexpr auto kJpegExtended = "1.2.840.10008.1.2.4.51";
inline constexpr auto kJpegLossless = "1.2.840.10008.1.2.4.57";
inline constexpr auto kJpegLosslessSv1 = "1.2.840.10008.1.2.4.70";
inline constexpr auto kJpegLs = "1.2.840.10008.1.2.4.80";
inline constexpr auto kJpegLsNear = "1.2.840.10008.1.2.4.81";
inline constexpr auto kJpeg2000 = "1.2.840.10008.1.2.4.90";
inline constexpr auto kRle = "1.2.840.10008.1.2.5";

/// A DICOM object to be made.
struct Image {
  /// By keyword, or by a path such as "SomeSequence[0].Keyword".
  std::map<std::string, std::string> tags;
  /// All frames. Without any, there is no PixelData.
  std::vector<uint16_t> pixels;
  std::string syntax = kExplicit;
  bool has_preamble = true;
  /// If set, the only frame's compressed bytes, in place of `pixels`.
  std::string codestream;
};

/// The bytes of a file, written by DCMTK with the help of CharLS and OpenJPEG. Frames of the JPEG
/// family are cut into fragments of 1 KiB, with no offset table.
std::string Encode(const Image& image);

/// The bytes of a zip that holds `files`, by name.
std::string Zip(const std::map<std::string, std::string>& files);

}  // namespace tomoseg
