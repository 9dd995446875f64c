#pragma once

#include <dcmtk/dcmdata/dcostrma.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "server/pacs/gateway/association.h"
#include "server/store/disk.h"
#include "server/store/store.h"

namespace tomoseg::pacs {

/// The dataset of a C-STORE request as a DICOM file, with its bytes as they were sent. The file
/// goes with this object, unless it has become a blob.
class IncomingFile final : private DcmConsumer {
 public:
  /// Reads the whole dataset from the association, even if it cannot be kept.
  IncomingFile(Association& association, const Message& request, Blobs& blobs, const Disk& disk,
               int64_t max_bytes);

  const std::filesystem::path& path() const { return path_; }
  /// Why it was not kept, or empty. The file then has only the beginning, if that.
  const std::string& shortage() const { return shortage_; }
  SealedFile Seal();

 private:
  OFBool good() const override { return OFTrue; }
  OFCondition status() const override { return EC_Normal; }
  OFBool isFlushed() const override { return buffer_.empty(); }
  offile_off_t avail() const override { return INT32_MAX; }
  offile_off_t write(const void* bytes, offile_off_t count) override;
  void flush() override;

  std::filesystem::path path_;
  const Disk& disk_;
  int64_t max_bytes_;
  std::string buffer_;
  std::optional<Upload> upload_;
  std::string shortage_;
};

}  // namespace tomoseg::pacs
