// DCMTK's codec layer is bypassed: it makes up the pixels of some damaged frames and only logs a
// warning, and it cannot decode the frames of one file in parallel.

#include "engine/dicom/codecs.h"

#include <charls/charls.h>
#include <dcmtk/dcmdata/dcrledec.h>
#include <dcmtk/dcmjpeg/djcparam.h>
#include <dcmtk/dcmjpeg/djdijg12.h>
#include <dcmtk/dcmjpeg/djdijg16.h>
#include <dcmtk/dcmjpeg/djdijg8.h>

#include <array>
#include <bit>
#include <cstring>

#include "engine/dicom/dicom_file.h"

namespace tomoseg::dicom {
namespace {

static_assert(std::endian::native == std::endian::little);

Samples AllocateSamples(const PixelFormat& format, int precision_bits) {
  const int sample_bytes = (precision_bits + 7) / 8;
  return {std::vector<std::byte>(format.Count() * sample_bytes), sample_bytes, precision_bits};
}

/// PS3.5 Annex G: one segment for each byte of a sample, the most significant first.
Samples DecompressRle(std::span<std::byte> stored, const PixelFormat& format) {
  std::array<uint32_t, 16> header{};  // The number of segments, and then their offsets.
  if (stored.size() < sizeof(header)) RefuseDamaged();
  std::memcpy(header.data(), stored.data(), sizeof(header));
  Samples samples = AllocateSamples(format, format.bits_allocated);
  const int segments = samples.sample_bytes;
  if (std::cmp_not_equal(header[0], segments)) RefuseDamaged();
  for (int segment = 0; segment < segments; ++segment) {
    const size_t begin = header[segment + 1];
    const size_t end = segment + 1 < segments ? header[segment + 2] : stored.size();
    if (begin >= end || end > stored.size()) RefuseDamaged();
    DcmRLEDecoder decoder(format.Count() + 1);  // Some writers pad before they compress.
    decoder.decompress(&stored[begin], end - begin);
    if (decoder.fail() || std::cmp_less(decoder.size(), format.Count())) RefuseDamaged();
    const auto* plane = static_cast<const std::byte*>(decoder.getOutputBuffer());
    std::byte* target = &samples.bytes[segments - 1 - segment];
    for (int64_t i = 0; i < format.Count(); ++i) target[i * segments] = plane[i];
  }
  return samples;
}

/// The precision in a JPEG's frame header (T.81 B.2.2), which must agree with `format` in size.
int JpegPrecision(std::span<const std::byte> stored, const PixelFormat& format) {
  const auto byte = [&](size_t at) { return std::to_integer<int>(stored[at]); };
  const auto word = [&](size_t at) { return byte(at) << 8 | byte(at + 1); };
  for (size_t at = 2; at + 10 <= stored.size() && byte(at) == 0xFF;) {
    const int marker = byte(at + 1);
    if (marker >= 0xC0 && marker <= 0xC3) {
      const int precision = byte(at + 4);
      if (precision < 2 || precision > 16 || !format.HasSize(word(at + 7), word(at + 5)) ||
          byte(at + 9) != 1) {
        break;
      }
      return precision;
    }
    at += marker == 0xFF ? 1 : 2 + word(at + 2);
  }
  RefuseDamaged();
}

/// One of DCMTK's builds of libjpeg, which only warns of corrupt data.
template <typename Decoder>
class StrictJpegDecoder : Decoder {
 public:
  explicit StrictJpegDecoder(const DJCodecParameter& parameters) : Decoder(parameters, OFFalse) {}

  void Decode(std::span<std::byte> stored, std::span<std::byte> samples) {
    const bool decoded =
        this->init().good() &&
        this->decode(reinterpret_cast<Uint8*>(stored.data()), stored.size(),
                     reinterpret_cast<Uint8*>(samples.data()), samples.size(), OFFalse)
            .good();
    if (!decoded || warned_) RefuseDamaged();
  }

  void emitMessage(int level) const override { warned_ = warned_ || level < 0; }

 private:
  mutable bool warned_ = false;
};

Samples DecompressJpeg(std::span<std::byte> stored, const PixelFormat& format) {
  const DJCodecParameter parameters(ECC_lossyYCbCr, EDC_never, EUC_never, EPC_default);
  Samples samples = AllocateSamples(format, JpegPrecision(stored, format));
  if (samples.precision_bits > 12) {
    StrictJpegDecoder<DJDecompressIJG16Bit>(parameters).Decode(stored, samples.bytes);
  } else if (samples.precision_bits > 8) {
    StrictJpegDecoder<DJDecompressIJG12Bit>(parameters).Decode(stored, samples.bytes);
  } else {
    StrictJpegDecoder<DJDecompressIJG8Bit>(parameters).Decode(stored, samples.bytes);
  }
  return samples;
}

Samples DecompressJpegLs(std::span<const std::byte> stored, const PixelFormat& format) {
  try {
    charls::jpegls_decoder decoder;
    decoder.source(stored.data(), stored.size()).read_header();
    const charls::frame_info& frame = decoder.frame_info();
    if (!format.HasSize(frame.width, frame.height) || frame.component_count != 1) {
      RefuseDamaged();
    }
    Samples samples = AllocateSamples(format, frame.bits_per_sample);
    decoder.decode(samples.bytes.data(), samples.bytes.size());
    return samples;
  } catch (const charls::jpegls_error&) {
    RefuseDamaged();
  }
}

}  // namespace

Samples Decompress(std::vector<std::byte> stored, const PixelFormat& format) {
  switch (format.codec) {
    case Codec::kRle:
      return DecompressRle(stored, format);
    case Codec::kJpeg:
      return DecompressJpeg(stored, format);
    case Codec::kJpegLs:
      return DecompressJpegLs(stored, format);
    case Codec::kJpeg2000:
      return DecompressJpeg2000(stored, format);
    case Codec::kNone:
      break;
  }
  return {std::move(stored), format.bits_allocated / 8, format.bits_allocated};
}

}  // namespace tomoseg::dicom
