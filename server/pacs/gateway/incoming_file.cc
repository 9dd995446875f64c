#include "server/pacs/gateway/incoming_file.h"

#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcmetinf.h>

#include <array>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace tomoseg::pacs {
namespace {

constexpr size_t kBufferBytes = 1 << 20;

struct Stream : DcmOutputStream {
  explicit Stream(DcmConsumer* consumer) : DcmOutputStream(consumer) {}
};

/// PS3.10 7.1. It leaves out the sender, so that an instance has one digest whoever sends it.
void WriteMetaInformation(const T_DIMSE_C_StoreRQ& request, const char* transfer_syntax,
                          DcmOutputStream& stream) {
  constexpr std::array<Uint8, 2> kVersion = {0, 1};
  DcmMetaInfo meta;
  meta.putAndInsertUint32(DCM_FileMetaInformationGroupLength, 0);
  meta.putAndInsertUint8Array(DCM_FileMetaInformationVersion, kVersion.data(), kVersion.size());
  meta.putAndInsertString(DCM_MediaStorageSOPClassUID, request.AffectedSOPClassUID);
  meta.putAndInsertString(DCM_MediaStorageSOPInstanceUID, request.AffectedSOPInstanceUID);
  meta.putAndInsertString(DCM_TransferSyntaxUID, transfer_syntax);
  meta.putAndInsertString(DCM_ImplementationClassUID, OFFIS_IMPLEMENTATION_CLASS_UID);
  Check(meta.computeGroupLengthAndPadding(EGL_withGL, EPD_noChange, EXS_LittleEndianExplicit,
                                          EET_ExplicitLength));
  meta.transferInit();
  Check(meta.write(stream, EXS_LittleEndianExplicit, EET_ExplicitLength, nullptr));
  meta.transferEnd();
}

}  // namespace

IncomingFile::IncomingFile(Association& association, const Message& request, Blobs& blobs,
                           const Disk& disk, int64_t max_bytes)
    : path_(blobs.TemporaryUploadPath()), disk_(disk), max_bytes_(max_bytes) {
  T_ASC_PresentationContext context{};
  Check(ASC_findAcceptedPresentationContext(association.get()->params, request.context, &context));
  buffer_.reserve(kBufferBytes + ASC_MAXIMUMPDUSIZE);
  Stream stream(this);
  WriteMetaInformation(request.msg.CStoreRQ, context.acceptedTransferSyntax, stream);
  T_ASC_PresentationContextID data_context = 0;
  Check(DIMSE_receiveDataSetInFile(association.get(), DIMSE_NONBLOCKING, association.timeout_s(),
                                   &data_context, &stream, nullptr, nullptr));
  if (data_context != request.context) throw PeerError("a dataset came in another context");
  flush();
}

SealedFile IncomingFile::Seal() {
  const bool is_small = std::cmp_less(upload_->size(), 4 * kBufferBytes);
  return is_small ? upload_->SealUnsynced() : upload_->Seal();
}

offile_off_t IncomingFile::write(const void* bytes, offile_off_t count) {
  buffer_.append(static_cast<const char*>(bytes), count);
  if (buffer_.size() >= kBufferBytes) flush();
  return count;
}

// The first buffer comes out of the disk's reserve if need be: it tells which series has a hole.
void IncomingFile::flush() {
  try {
    if (shortage_.empty()) {
      if (!upload_) upload_.emplace(path_, Upload::Kind::kTemporary);
      upload_->Append(AsBytes(buffer_));
      if (upload_->size() > max_bytes_) throw Refusal("an image is larger than --max-file-size");
      if (disk_.FreeBytes() < disk_.reserve_bytes)
        throw Refusal("the server's disk is nearly full");
    }
  } catch (const Refusal& refusal) {
    shortage_ = refusal.what();
  } catch (const std::system_error& error) {
    shortage_ = "the server cannot write: " + error.code().message();
  }
  buffer_.clear();
}

}  // namespace tomoseg::pacs
