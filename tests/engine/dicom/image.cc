#include "tests/engine/dicom/image.h"

#include <charls/charls.h>
#include <dcmtk/dcmdata/dcdeftag.h>
#include <dcmtk/dcmdata/dcfilefo.h>
#include <dcmtk/dcmdata/dcpath.h>
#include <dcmtk/dcmdata/dcpixel.h>
#include <dcmtk/dcmdata/dcpixseq.h>
#include <dcmtk/dcmdata/dcpxitem.h>
#include <dcmtk/dcmdata/dcrleerg.h>
#include <dcmtk/dcmjpeg/djencode.h>
#include <fmt/format.h>
#include <openjpeg.h>
#include <zip.h>

#include <algorithm>
#include <span>
#include <stdexcept>

#include "base/file.h"
#include "engine/dicom/dicom_file.h"
#include "tests/support/data.h"

namespace tomoseg {
namespace {

constexpr int kFragmentKib = 1;

void Check(const OFCondition& condition) {
  if (condition.bad()) throw std::runtime_error(condition.text());
}

/// What `write` puts at the path that it is given.
template <typename Write>
std::string Written(const Write& write) {
  const TemporaryFolder folder;
  write((folder / "file").c_str());
  return std::string(MappedFile(folder / "file").text());
}

std::string EncodeJpeg2000(const Image& image, std::span<const uint16_t> frame) {
  opj_image_cmptparm_t component{.dx = 1, .dy = 1};
  component.w = std::stoi(image.tags.at("Columns"));
  component.h = std::stoi(image.tags.at("Rows"));
  component.prec = std::stoi(image.tags.at("BitsStored"));
  component.sgnd = std::stoi(image.tags.at("PixelRepresentation"));
  opj_image_t* source = opj_image_create(1, &component, OPJ_CLRSPC_GRAY);
  source->x1 = component.w;
  source->y1 = component.h;
  std::ranges::transform(frame, source->comps[0].data, [&](uint16_t sample) -> int {
    return component.sgnd ? static_cast<int16_t>(sample) : sample;
  });
  opj_cparameters_t parameters;
  opj_set_default_encoder_parameters(&parameters);
  parameters.numresolution = 2;
  return Written([&](const char* path) {
    opj_codec_t* codec = opj_create_compress(OPJ_CODEC_J2K);
    opj_stream_t* stream = opj_stream_create_default_file_stream(path, OPJ_FALSE);
    EXPECT_TRUE(opj_setup_encoder(codec, &parameters, source) &&
                opj_start_compress(codec, source, stream) && opj_encode(codec, stream) &&
                opj_end_compress(codec, stream));
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    opj_image_destroy(source);
  });
}

std::string EncodeJpegLs(const Image& image, std::span<const uint16_t> frame) {
  charls::jpegls_encoder encoder;
  const int bits = std::stoi(image.tags.at("BitsAllocated"));
  encoder.frame_info({static_cast<uint32_t>(std::stoi(image.tags.at("Columns"))),
                      static_cast<uint32_t>(std::stoi(image.tags.at("Rows"))), bits, 1});
  encoder.near_lossless(image.syntax == kJpegLsNear ? 2 : 0);
  std::string bytes(2 * encoder.estimated_destination_size(), '\0');
  encoder.destination(bytes.data(), bytes.size());
  bytes.resize(bits == 8 ? encoder.encode(std::vector<uint8_t>(frame.begin(), frame.end()))
                         : encoder.encode(frame.data(), frame.size_bytes()));
  return bytes;
}

void PutCodestreams(DcmDataset& dataset, E_TransferSyntax syntax,
                    std::vector<std::string> codestreams) {
  auto* sequence = new DcmPixelSequence(DCM_PixelSequenceTag);
  Check(sequence->insert(new DcmPixelItem(DCM_PixelItemTag)));  // An empty offset table.
  DcmOffsetList offsets;
  for (std::string& bytes : codestreams) {
    Check(sequence->storeCompressedFrame(offsets, reinterpret_cast<Uint8*>(bytes.data()),
                                         bytes.size(), kFragmentKib));
  }
  auto* pixels = new DcmPixelData(DCM_PixelData);
  pixels->putOriginalRepresentation(syntax, nullptr, sequence);
  Check(dataset.insert(pixels));
}

void PutPixels(const Image& image, E_TransferSyntax syntax, DcmDataset& dataset) {
  if (!image.codestream.empty()) {
    PutCodestreams(dataset, syntax, {image.codestream});
  } else if (image.syntax == kJpeg2000 || image.syntax == kJpegLs || image.syntax == kJpegLsNear) {
    const auto encode = image.syntax == kJpeg2000 ? EncodeJpeg2000 : EncodeJpegLs;
    const size_t count = std::stoul(image.tags.at("Rows")) * std::stoul(image.tags.at("Columns"));
    std::vector<std::string> codestreams;
    for (size_t first = 0; first < image.pixels.size(); first += count) {
      codestreams.push_back(encode(image, std::span(image.pixels).subspan(first, count)));
    }
    PutCodestreams(dataset, syntax, codestreams);
  } else if (!image.pixels.empty()) {
    if (image.tags.at("BitsAllocated") == "8") {
      const std::vector<Uint8> bytes(image.pixels.begin(), image.pixels.end());
      Check(dataset.putAndInsertUint8Array(DCM_PixelData, bytes.data(), bytes.size()));
    } else {
      Check(
          dataset.putAndInsertUint16Array(DCM_PixelData, image.pixels.data(), image.pixels.size()));
    }
    Check(dataset.chooseRepresentation(syntax, nullptr));
  }
}

}  // namespace

std::string Encode(const Image& image) {
  dicom::SetUpDcmtk();
  DcmRLEEncoderRegistration::registerCodecs();
  DJEncoderRegistration::registerCodecs(ECC_lossyYCbCr, EUC_never, OFFalse, 0, 0, kFragmentKib,
                                        OFFalse);

  DcmFileFormat file;
  DcmDataset& dataset = *file.getDataset();
  for (const auto& [path, value] : image.tags) {
    Check(DcmPathProcessor().applyPathWithValue(&dataset, fmt::format("{}={}", path, value)));
  }
  const E_TransferSyntax syntax = DcmXfer(image.syntax.c_str()).getXfer();
  PutPixels(image, syntax, dataset);
  return Written([&](const char* path) {
    Check(image.has_preamble ? file.saveFile(path, syntax) : dataset.saveFile(path, syntax));
  });
}

std::string Zip(const std::map<std::string, std::string>& files) {
  return Written([&](const char* path) {
    zip_t* zip = zip_open(path, ZIP_CREATE, nullptr);
    for (const auto& [name, bytes] : files) {
      zip_file_add(zip, name.c_str(), zip_source_buffer(zip, bytes.data(), bytes.size(), 0), 0);
    }
    EXPECT_EQ(zip_close(zip), 0);
  });
}

}  // namespace tomoseg
