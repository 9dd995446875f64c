#include "engine/io/formats.h"

#include <fmt/format.h>
#include <zip.h>

#include <cmath>
#include <map>

#include "base/error.h"
#include "engine/dicom/signature.h"
#include "engine/io/byte_stream.h"

namespace tomoseg {
namespace {

// clang-format off
/// The first that recognises a file reads it. An MRC file 348 voxels wide starts as NIfTI does.
constexpr std::array kReaders = {
    &kStackReader,
    &kNrrdReader,
    &kAmiraReader,
    &kHdf5Reader,
    &kMrcReader,
    &kNiftiReader,
    &kMetaImageReader,
};

const std::map<FileFormat, const Writer*> kWriters = {
    {FileFormat::kNifti, &kNiftiWriter},
    {FileFormat::kNiftiGz, &kNiftiGzWriter},
    {FileFormat::kNrrd, &kNrrdWriter},
    {FileFormat::kMetaImage, &kMetaImageWriter},
    {FileFormat::kTiff, &kTiffWriter},
    {FileFormat::kBigTiff, &kBigTiffWriter},
    {FileFormat::kOmeTiff, &kOmeTiffWriter},
    {FileFormat::kTiffSlices, &kTiffSlicesWriter},
    {FileFormat::kPngSlices, &kPngSlicesWriter},
    {FileFormat::kAmira, &kAmiraWriter},
    {FileFormat::kSlicerSegmentation, &kSlicerWriter},
    {FileFormat::kMrc, &kMrcWriter},
    {FileFormat::kHdf5, &kHdf5Writer},
    {FileFormat::kRaw, &kRawWriter},
};
// clang-format on

std::string StartOf(const std::filesystem::path& path, Compression compression) {
  std::string start(kStartBytes, '\0');
  start.resize(ByteReader(path, 0, compression).ReadUpTo(std::as_writable_bytes(std::span(start))));
  return start;
}

const Reader* Recognise(std::string_view start) {
  const auto* found =
      std::ranges::find_if(kReaders, [&](const Reader* r) { return r->recognises(start); });
  return found != kReaders.end() ? *found : nullptr;
}

/// What an upload has been seen to hold.
struct Sighting {
  bool volume = false;
  bool dicom = false;
};

/// A zip that cannot be read shows nothing; whoever opens it then says why.
void LookIntoZip(const std::filesystem::path& path, Sighting& seen) {
  const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
  const int64_t entries = zip ? zip_get_num_entries(zip.get(), 0) : 0;
  for (int64_t index = 0; index < entries && !seen.dicom; ++index) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(
        zip_fopen_index(zip.get(), index, 0), zip_fclose);
    if (!entry) continue;
    std::string start(kStartBytes, '\0');
    start.resize(std::max<int64_t>(zip_fread(entry.get(), start.data(), start.size()), 0));
    const Reader* reader = Recognise(start);
    seen.volume |= reader != nullptr && reader->takes_slices;
    seen.dicom |= dicom::SignatureOfStart(start) == dicom::Signature::kDicom;
  }
}

}  // namespace

bool HoldsVolume(std::span<const InputFile> files) {
  Sighting seen;
  for (const InputFile& file : files) {
    const std::string start = StartOf(file.path, Compression::kNone);
    const dicom::Signature signature = dicom::SignatureOfStart(start);
    if (signature == dicom::Signature::kZip) {
      LookIntoZip(file.path, seen);
    } else {
      seen.volume |= IsGzip(start) || Recognise(start) != nullptr;
      seen.dicom |= signature == dicom::Signature::kDicom;
    }
    if (seen.dicom) return false;
  }
  return seen.volume;
}

const Reader& ReaderOf(std::span<const InputFile> files) {
  const bool many = files.size() > 2;
  for (const InputFile& file : files) {
    const std::string start = StartOf(file.path, Compression::kNone);
    if (start.empty() && files.size() == 1) throw Refusal("the file is empty");
    const bool gzipped = IsGzip(start) && !many;
    const Reader* reader = Recognise(gzipped ? StartOf(file.path, Compression::kGzip) : start);
    if (reader == nullptr || (many && !reader->takes_slices)) continue;
    if (gzipped && !reader->takes_gzip) {
      throw Refusal("only NIfTI and MRC can be read gzipped: unpack the file first");
    }
    return *reader;
  }
  if (many) {
    throw Refusal(
        fmt::format("none of the {} files is DICOM, or a TIFF or PNG slice", files.size()));
  }
  throw Refusal(
      "the file's format is unknown: it is not NIfTI-1, NRRD, MetaImage, TIFF, PNG, Amira, MRC or "
      "HDF5 (bare voxels need --shape)");
}

const Writer& WriterOf(FileFormat format) { return *kWriters.at(format); }

void CheckPlausible(const VolumeInfo& info, int64_t channels) {
  constexpr double kMostVoxels = 0x1p56;
  constexpr int64_t kMostChannels = 4096;
  double voxels = channels;
  for (const int64_t size : info.shape.size) {
    if (size < 1 || channels < 1) throw Refusal("the header gives an axis no voxels");
    voxels *= size;
  }
  if (voxels > kMostVoxels) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("the header claims {:.3g} voxels", voxels));
  }
  if (channels > kMostChannels) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("the header claims {} channels", channels));
  }
  const Affine& affine = info.geometry.to_patient;
  if (!std::isnormal(affine.Determinant()) || !std::isfinite(Norm(affine.origin))) {
    throw Refusal("the header's geometry is impossible: a spacing is zero or not a number");
  }
}

const std::filesystem::path& OnlyFile(std::span<const InputFile> files) {
  if (files.size() != 1) {
    throw Refusal(fmt::format("{} files were sent for one volume", files.size()));
  }
  return files.front().path;
}

}  // namespace tomoseg
