#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "engine/dicom/segment.h"

class DcmItem;
class DcmTag;
class DcmTagKey;

namespace tomoseg::dicom {

/// A borrowed dataset or sequence item to write to. Setters return it, so that they can be chained.
class Item {
 public:
  explicit Item(DcmItem& item) : item_(&item) {}

  /// Stores `value` as it stands. Several values are joined by backslashes.
  Item Set(const DcmTagKey& tag, std::string_view value) const;
  Item Set(const DcmTagKey& tag, int64_t value) const { return Set(tag, std::to_string(value)); }
  /// With as many digits as a decimal string holds.
  Item SetDecimals(const DcmTagKey& tag, std::initializer_list<double> values) const;
  /// Any UTF-8 text as one value: in the object's character set, with '?' for what that lacks, and
  /// cut to the length that the attribute allows.
  Item SetText(const DcmTagKey& tag, std::string text) const;
  Item SetEmpty(const DcmTagKey& tag) const;
  Item SetBytes(const DcmTag& tag, std::span<const std::byte> bytes) const;
  /// Makes this item a code, or adds one to a sequence.
  Item SetCode(const Code& code) const;
  Item SetCode(const DcmTagKey& sequence, const Code& code) const;
  /// Names an instance.
  Item Refer(std::string_view sop_class_uid, std::string_view sop_instance_uid) const;

  /// Adds an item to the sequence, and returns that item.
  Item Append(const DcmTagKey& sequence) const;
  /// Adds PixelData of zeros, to be filled in.
  std::span<uint8_t> AddPixels(int64_t bytes) const;

 private:
  DcmItem* item_;
};

}  // namespace tomoseg::dicom
