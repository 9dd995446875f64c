#include <openjpeg.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>

#include "engine/dicom/codecs.h"
#include "engine/dicom/dicom_file.h"

namespace tomoseg::dicom {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

/// The bytes behind an OpenJPEG stream.
struct Cursor {
  std::span<const std::byte> bytes;
  size_t at = 0;

  static OPJ_SIZE_T Read(void* target, OPJ_SIZE_T count, void* self) {
    auto& cursor = *static_cast<Cursor*>(self);
    count = std::min(count, cursor.bytes.size() - cursor.at);
    if (count == 0) return static_cast<OPJ_SIZE_T>(-1);
    std::memcpy(target, &cursor.bytes[cursor.at], count);
    cursor.at += count;
    return count;
  }

  static OPJ_BOOL Seek(OPJ_OFF_T to, void* self) {
    auto& cursor = *static_cast<Cursor*>(self);
    if (to < 0 || to > std::ssize(cursor.bytes)) return OPJ_FALSE;
    cursor.at = to;
    return OPJ_TRUE;
  }

  static OPJ_OFF_T Skip(OPJ_OFF_T count, void* self) {
    return Seek(static_cast<Cursor*>(self)->at + count, self) ? count : -1;
  }
};

Owned<opj_stream_t> StreamOver(Cursor& cursor) {
  Owned<opj_stream_t> stream(opj_stream_create(cursor.bytes.size(), OPJ_TRUE), opj_stream_destroy);
  if (!stream) throw std::bad_alloc();
  opj_stream_set_user_data(stream.get(), &cursor, nullptr);
  opj_stream_set_user_data_length(stream.get(), cursor.bytes.size());
  opj_stream_set_read_function(stream.get(), Cursor::Read);
  opj_stream_set_seek_function(stream.get(), Cursor::Seek);
  opj_stream_set_skip_function(stream.get(), Cursor::Skip);
  return stream;
}

}  // namespace

Samples DecompressJpeg2000(std::span<const std::byte> stored, const PixelFormat& format) {
  if (stored.empty()) RefuseDamaged();
  Cursor cursor{stored};
  const Owned<opj_stream_t> stream = StreamOver(cursor);
  const bool is_bare = stored[0] == std::byte{0xFF};
  const Owned<opj_codec_t> codec(opj_create_decompress(is_bare ? OPJ_CODEC_J2K : OPJ_CODEC_JP2),
                                 opj_destroy_codec);
  opj_dparameters_t parameters;
  opj_set_default_decoder_parameters(&parameters);
  // Without strict mode a codestream that is cut short decodes to a blurred image.
  if (!opj_setup_decoder(codec.get(), &parameters) ||
      !opj_decoder_set_strict_mode(codec.get(), OPJ_TRUE)) {
    throw std::bad_alloc();
  }

  opj_image_t* header = nullptr;
  const bool has_header = opj_read_header(stream.get(), codec.get(), &header);
  const Owned<opj_image_t> image(header, opj_image_destroy);
  const auto fits = [&] {
    return image->numcomps == 1 && format.HasSize(image->comps[0].w, image->comps[0].h);
  };
  if (!has_header || !fits() || !opj_decode(codec.get(), stream.get(), image.get()) ||
      !opj_end_decompress(codec.get(), stream.get()) || !fits() ||
      image->comps[0].data == nullptr) {
    RefuseDamaged();
  }
  const auto bytes = std::as_bytes(std::span(image->comps[0].data, format.Count()));
  return {{bytes.begin(), bytes.end()}, sizeof(OPJ_INT32), static_cast<int>(image->comps[0].prec)};
}

}  // namespace tomoseg::dicom
