#include "engine/dicom/signature.h"

#include <array>
#include <cctype>
#include <cstdint>
#include <string_view>

#include "base/file.h"

namespace tomoseg::dicom {
namespace {

/// Whether `head` begins with two little-endian elements, in order, of a group that can come first.
bool BeginsWithElements(std::string_view head) {
  constexpr size_t kElementHeaderBytes = 8;
  if (head.size() < kElementHeaderBytes) return false;
  const auto byte = [&](size_t at) -> size_t { return static_cast<uint8_t>(head[at]); };
  const auto word = [&](size_t at) { return byte(at) | byte(at + 1) << 8; };
  if (word(0) != 0x0002 && word(0) != 0x0008) return false;
  if (std::isupper(byte(4)) && std::isupper(byte(5))) return true;  // An explicit VR.
  const size_t second = kElementHeaderBytes + (word(4) | word(6) << 16);
  return second + 4 <= head.size() && word(second) == word(0) && word(second + 2) > word(2);
}

}  // namespace

Signature SignatureOf(const std::filesystem::path& path) {
  std::array<char, 256> buffer{};
  const size_t count = File(path).ReadAt(0, std::as_writable_bytes(std::span(buffer)));
  return SignatureOfStart({buffer.data(), count});
}

Signature SignatureOfStart(std::string_view head) {
  constexpr size_t kPreambleBytes = 128;
  if (head.size() > kPreambleBytes && head.substr(kPreambleBytes).starts_with("DICM")) {
    return Signature::kDicom;
  }
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return Signature::kZip;
  return BeginsWithElements(head) ? Signature::kDicom : Signature::kOther;
}

}  // namespace tomoseg::dicom
