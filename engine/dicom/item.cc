#include "engine/dicom/item.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcitem.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcspchrs.h>
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "engine/dicom/dicom_file.h"

namespace tomoseg::dicom {
namespace {

constexpr const char* kUtf8 = "ISO_IR 192";

void Check(const OFCondition& status, const DcmTagKey& tag) {
  if (status.good()) return;
  throw std::runtime_error(
      fmt::format("attribute {} cannot be set: {}", tag.toString(), status.text()));
}

bool IsAscii(uint8_t byte) { return byte < 0x80; }
bool ContinuesCharacter(uint8_t byte) { return (byte & 0xC0) == 0x80; }

std::string Decimal(double value) {
  constexpr size_t kLongest = 16;
  for (int digits = 15;; --digits) {
    std::string text = fmt::format("{:.{}g}", value == 0 ? 0 : value, digits);  // Never "-0".
    if (text.size() <= kLongest) return text;
  }
}

/// UTF-8 in the character set of `dataset`. One that has none, and needs none so far, gets UTF-8.
std::string Encoded(std::string text, DcmItem& dataset) {
  if (std::ranges::all_of(text, IsAscii)) return text;
  const Attributes attributes(&dataset);
  if (!attributes.Has(DCM_SpecificCharacterSet) && !dataset.containsExtendedCharacters()) {
    Item(dataset).Set(DCM_SpecificCharacterSet, kUtf8);
  }
  DcmSpecificCharacterSet converter;
  OFString converted;
  if (converter.selectCharacterSet(kUtf8, attributes.Text(DCM_SpecificCharacterSet)).good() &&
      converter.convertString(text.data(), text.size(), converted).good()) {
    return {converted.data(), converted.size()};
  }
  std::erase_if(text, ContinuesCharacter);
  std::ranges::replace_if(text, std::not_fn(IsAscii), '?');
  return text;
}

}  // namespace

Item Item::Set(const DcmTagKey& tag, std::string_view value) const {
  Check(item_->putAndInsertString(tag, std::string(value).c_str()), tag);
  return *this;
}

Item Item::SetDecimals(const DcmTagKey& tag, std::initializer_list<double> values) const {
  std::vector<std::string> texts(values.size());
  std::ranges::transform(values, texts.begin(), Decimal);
  return Set(tag, fmt::to_string(fmt::join(texts, "\\")));
}

Item Item::SetText(const DcmTagKey& tag, std::string text) const {
  std::ranges::replace_if(text, [](uint8_t byte) { return byte < 0x20 || byte == 0x7F; }, ' ');
  std::ranges::replace(text, '\\', '/');
  DcmItem& dataset = *item_->getRootItem();
  const size_t longest = DcmTag(tag).getVR().getMaxValueLength();
  std::string value = Encoded(text, dataset);
  for (size_t end = std::min(text.size(), 4 * longest); value.size() > longest;) {
    do {
      --end;
    } while (end > 0 && ContinuesCharacter(text[end]));
    value = Encoded(text.substr(0, end), dataset) + "...";
  }
  return Set(tag, value);
}

Item Item::SetEmpty(const DcmTagKey& tag) const {
  Check(item_->insertEmptyElement(tag), tag);
  return *this;
}

Item Item::SetBytes(const DcmTag& tag, std::span<const std::byte> bytes) const {
  Check(item_->putAndInsertUint8Array(tag, reinterpret_cast<const Uint8*>(bytes.data()),
                                      bytes.size()),
        tag);
  return *this;
}

Item Item::SetCode(const Code& code) const {
  constexpr size_t kLongestShortValue = 16;
  return SetText(code.value.size() > kLongestShortValue ? DCM_LongCodeValue : DCM_CodeValue,
                 code.value)
      .SetText(DCM_CodingSchemeDesignator, code.scheme)
      .SetText(DCM_CodeMeaning, code.meaning);
}

Item Item::SetCode(const DcmTagKey& sequence, const Code& code) const {
  Append(sequence).SetCode(code);
  return *this;
}

Item Item::Refer(std::string_view sop_class_uid, std::string_view sop_instance_uid) const {
  return Set(DCM_ReferencedSOPClassUID, sop_class_uid)
      .Set(DCM_ReferencedSOPInstanceUID, sop_instance_uid);
}

Item Item::Append(const DcmTagKey& sequence) const {
  constexpr int kAfterLast = -2;
  DcmItem* added = nullptr;
  Check(item_->findOrCreateSequenceItem(sequence, added, kAfterLast), sequence);
  return Item(*added);
}

std::span<uint8_t> Item::AddPixels(int64_t bytes) const {
  auto pixels = std::make_unique<DcmPixelData>(DcmTag(DCM_PixelData, EVR_OB));
  Uint8* first = nullptr;
  const size_t padded = bytes + bytes % 2;
  Check(pixels->createUint8Array(padded, first), DCM_PixelData);
  std::fill_n(first, padded, 0);
  Check(item_->insert(pixels.release()), DCM_PixelData);
  return {first, static_cast<size_t>(bytes)};
}

}  // namespace tomoseg::dicom
