#pragma once

#include <optional>
#include <vector>

#include "engine/dicom/dicom_file.h"
#include "engine/dicom/instance.h"

namespace tomoseg::dicom {

/// The attributes of one frame, wherever a classic or an enhanced image keeps them.
class FrameAttributes {
 public:
  /// One for each frame that `dataset` describes.
  static std::vector<FrameAttributes> Of(const Attributes& dataset);

  /// Refuses a frame that cannot be placed or rescaled.
  Frame Read() const;
  bool IsInHounsfield() const;

  /// What holds `tag`: the functional group `group`, the frame's own before the shared one, or else
  /// the dataset. Private groups repeat standard tags with other meanings, so none is searched.
  Attributes Holder(const DcmTagKey& group, const DcmTagKey& tag) const;
  /// For attributes that a frame can do without: a malformed one counts as absent.
  std::optional<double> Hint(const DcmTagKey& group, const DcmTagKey& tag) const;

 private:
  FrameAttributes(Attributes dataset, Attributes shared, Attributes own)
      : dataset_(dataset), shared_(shared), own_(own) {}

  std::optional<double> Number(const DcmTagKey& group, const DcmTagKey& tag, int index = 0) const {
    return Holder(group, tag).Number(tag, index);
  }
  void ReadPlane(Frame& frame) const;
  void ReadTimes(Frame& frame) const;

  Attributes dataset_, shared_, own_;
};

}  // namespace tomoseg::dicom
