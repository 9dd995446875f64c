#include "engine/dicom/dicom_file.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcdict.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcmetinf.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <dcmtk/oflog/oflog.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <string_view>

#include "base/error.h"

namespace tomoseg::dicom {
namespace {

/// The fragments of compressed pixel data, without the offset table; nothing if it is uncompressed.
std::optional<std::vector<DcmPixelItem*>> FragmentsOf(DcmPixelData& pixels) {
  E_TransferSyntax syntax = EXS_Unknown;
  const DcmRepresentationParameter* parameter = nullptr;
  DcmPixelSequence* sequence = nullptr;
  pixels.getOriginalRepresentationKey(syntax, parameter);
  if (pixels.getEncapsulatedRepresentation(syntax, parameter, sequence).bad()) return std::nullopt;
  std::vector<DcmPixelItem*> fragments;
  DcmObject* item = sequence->nextInContainer(nullptr);
  while (item != nullptr && (item = sequence->nextInContainer(item)) != nullptr) {
    fragments.push_back(static_cast<DcmPixelItem*>(item));
  }
  return fragments;
}

/// Offset tables are often empty or wrong, so frames are found by the markers that begin them.
bool BeginsCodestream(DcmPixelItem& fragment) {
  std::array<char, 4> head{};
  if (fragment.getPartialValue(head.data(), 0, head.size()).bad()) return false;
  const std::string_view markers(head.data(), head.size());
  return markers.starts_with("\xFF\xD8\xFF") || markers == "\xFF\x4F\xFF\x51";
}

void AppendValue(DcmElement& element, int64_t offset, int64_t count, std::vector<std::byte>& out) {
  if (count == 0) return;
  out.resize(out.size() + count);
  if (element.getPartialValue(&out[out.size() - count], offset, count, nullptr, EBO_LittleEndian)
          .bad()) {
    RefuseDamaged();
  }
}

}  // namespace

void SetUpDcmtk() {
  static std::once_flag once;
  std::call_once(once, [] {
    OFLog::configure(OFLogger::OFF_LOG_LEVEL);
    dcmEnableUnknownVRConversion.set(OFTrue);  // Some archives rewrite every VR as UN.
    if (!dcmDataDict.isDictionaryLoaded()) {
      throw std::runtime_error("DCMTK's data dictionary is missing: set DCMDICTPATH");
    }
  });
}

void RefuseDamaged() { throw Refusal("a slice is damaged or cut short: send it again"); }

bool Attributes::Has(const DcmTagKey& tag) const {
  return item_ != nullptr && item_->tagExistsWithValue(tag);
}

std::string Attributes::Text(const DcmTagKey& tag) const {
  OFString text;
  if (item_ != nullptr) item_->findAndGetOFStringArray(tag, text);
  return {text.c_str(), std::strlen(text.c_str())};  // Without a padding NUL.
}

std::string Attributes::Verbatim(const DcmTagKey& tag) const {
  const char* text = nullptr;
  if (item_ != nullptr) item_->findAndGetString(tag, text);
  return text != nullptr ? text : "";
}

std::string Attributes::Utf8(const DcmTagKey& tag) const {
  const std::string stored = Text(tag);
  if (stored.empty()) return {};
  DcmSpecificCharacterSet converter;
  OFString converted;
  const bool is_utf8 = converter.selectCharacterSet(*item_->getRootItem()).good() &&
                       converter.convertString(stored.data(), stored.size(), converted).good();
  std::string text = is_utf8 ? std::string(converted.data(), converted.size()) : stored;
  std::ranges::replace_if(
      text, [&](uint8_t byte) { return byte < 0x20 || (byte > 0x7E && !is_utf8); }, '?');
  return text;
}

std::optional<double> Attributes::Number(const DcmTagKey& tag, int index) const {
  OFString text;
  if (item_ == nullptr || item_->findAndGetOFString(tag, text, index).bad()) return std::nullopt;
  if (text.empty()) return std::nullopt;
  const char* begin = text.c_str() + (text[0] == '+' ? 1 : 0);
  const char* end = begin + std::strlen(begin);  // Some writers pad with a NUL.
  double value = 0;
  const auto [stop, error] = std::from_chars(begin, end, value);
  return error == std::errc() && stop == end && std::isfinite(value) ? value : std::nan("");
}

std::span<const std::byte> Attributes::Bytes(const DcmTagKey& tag) const {
  const Uint8* first = nullptr;
  unsigned long count = 0;
  if (item_ == nullptr || item_->findAndGetUint8Array(tag, first, &count).bad()) return {};
  return std::as_bytes(std::span(first, count));
}

Attributes Attributes::FirstItem(const DcmTagKey& sequence) const {
  DcmItem* first = nullptr;
  if (item_ != nullptr) item_->findAndGetSequenceItem(sequence, first);
  return Attributes(first);
}

std::vector<Attributes> Attributes::Items(const DcmTagKey& sequence) const {
  std::vector<Attributes> items;
  DcmSequenceOfItems* found = nullptr;
  if (item_ == nullptr || item_->findAndGetSequence(sequence, found).bad()) return items;
  for (DcmObject* item = nullptr; (item = found->nextInContainer(item)) != nullptr;) {
    items.emplace_back(static_cast<DcmItem*>(item));
  }
  return items;
}

bool Attributes::GoesBeyond(const DcmTagKey& tag) const {
  return item_ != nullptr && item_->card() > 0 &&
         item_->getElement(item_->card() - 1)->getTag() > tag;
}

DicomFile::DicomFile(const std::filesystem::path& path) {
  SetUpDcmtk();
  file_ = std::make_unique<DcmFileFormat>();
  is_whole_ = file_->loadFile(path.c_str()).good();
  DcmElement* element = nullptr;
  file_->getDataset()->findAndGetElement(DCM_PixelData, element);
  pixels_ = dynamic_cast<DcmPixelData*>(element);
}

DicomFile::~DicomFile() = default;

Attributes DicomFile::meta() const { return Attributes(file_->getMetaInfo()); }

Attributes DicomFile::dataset() const { return Attributes(file_->getDataset()); }

void DicomFile::LocateFrames(int64_t frames, std::optional<int64_t> frame_bytes) {
  if (!is_whole_ || !has_pixels()) RefuseDamaged();
  const auto fragments = FragmentsOf(*pixels_);
  if (fragments.has_value() == frame_bytes.has_value()) RefuseDamaged();
  frame_bytes_ = frame_bytes;
  if (frame_bytes) {
    // A few writers pad the value. Any more means that the header has the wrong size.
    constexpr int64_t kMostPaddingBytes = 8;
    const int64_t spare_bytes = pixel_bytes() - frames * *frame_bytes;
    if (spare_bytes < 0 || spare_bytes > kMostPaddingBytes) RefuseDamaged();
    return;
  }
  fragments_by_frame_.clear();
  for (DcmPixelItem* fragment : *fragments) {
    if (fragments_by_frame_.empty() || std::ssize(*fragments) == frames ||
        (frames > 1 && BeginsCodestream(*fragment))) {
      fragments_by_frame_.emplace_back();
    }
    fragments_by_frame_.back().push_back(fragment);
  }
  if (std::ssize(fragments_by_frame_) != frames) RefuseDamaged();
}

std::vector<std::byte> DicomFile::ReadFrame(int64_t index) {
  if (frame_bytes_) return ReadBytes(index * *frame_bytes_, *frame_bytes_);
  std::vector<std::byte> bytes;
  for (DcmPixelItem* fragment : fragments_by_frame_[index]) {
    AppendValue(*fragment, 0, fragment->getLengthField(), bytes);
  }
  return bytes;
}

int64_t DicomFile::pixel_bytes() const { return pixels_->getLengthField(); }

std::vector<std::byte> DicomFile::ReadBytes(int64_t offset, int64_t count) {
  std::vector<std::byte> bytes;
  AppendValue(*pixels_, offset, count, bytes);
  return bytes;
}

}  // namespace tomoseg::dicom
