#include "engine/io/volume_file.h"

#include <cmath>
#include <regex>

#include "engine/io/headers.h"

namespace tomoseg {
namespace {

Header ReadHeader(const std::filesystem::path& path) {
  static const std::regex kMetaImageField("(^|\n)(ObjectType|NDims)[ \t]*=");
  std::string start(1024, '\0');
  start.resize(File(path).ReadAt(0, std::as_writable_bytes(std::span(start))));
  if (start.empty()) throw Refusal("the file is empty");
  if (start.starts_with("\x1f\x8b")) return ReadNiftiHeader(path, Compression::kGzip);
  if (start.starts_with("NRRD")) return ReadNrrdHeader(path);
  // NIfTI starts with its header's length, 348, in either byte order.
  using std::string_view_literals::operator""sv;
  if (start.starts_with("\x5c\x01\0\0"sv) || start.starts_with("\0\0\x01\x5c"sv)) {
    return ReadNiftiHeader(path, Compression::kNone);
  }
  if (std::regex_search(start, kMetaImageField)) return ReadMetaImageHeader(path);
  throw Refusal("the file's format is unknown: it is not NIfTI-1, NRRD or MetaImage");
}

void CheckPlausible(const VolumeInfo& info) {
  constexpr double kMostVoxels = 0x1p56;  // So that a count of bytes cannot overflow.
  double voxels = 1;
  for (const int64_t size : info.shape.size) {
    if (size < 1) throw Refusal("the header gives an axis no voxels");
    voxels *= size;
  }
  if (voxels > kMostVoxels) {
    throw Refusal(Refusal::Kind::kTooLarge, fmt::format("the header claims {:.3g} voxels", voxels));
  }
  const Affine& affine = info.geometry.to_patient;
  if (!std::isnormal(affine.Determinant()) || !std::isfinite(Norm(affine.origin))) {
    throw Refusal("the header's geometry is impossible: a spacing is zero or not a number");
  }
}

class FileSource final : public VolumeSource {
 public:
  FileSource(const Header& header, const std::filesystem::path& data)
      : header_(header),
        info_(header.info),
        unread_voxels_(header.info.shape.Count()),
        reader_(data, header.offset,
                header.compressed ? GzipOrZlib(data, header.offset) : Compression::kNone) {
    reader_.Skip(header.skip);
    if (IsScaled()) info_.type = VoxelType::kFloat32;
  }

  const VolumeInfo& info() const override { return info_; }

  void Read(std::span<std::byte> slab) override {
    const int64_t count = slab.size() / BytesPer(info_.type);
    if (IsScaled()) {
      VisitVoxelType(header_.info.type, [&](auto zero) {
        HostBuffer<decltype(zero)> stored(count);
        ReadStored(std::as_writable_bytes(std::span(stored)));
        std::ranges::transform(stored, reinterpret_cast<float*>(slab.data()), [&](double value) {
          return static_cast<float>(value * header_.slope + header_.intercept);
        });
      });
    } else {
      ReadStored(slab);
    }
    unread_voxels_ -= count;
    if (unread_voxels_ == 0) reader_.Finish();
  }

 private:
  bool IsScaled() const { return header_.slope != 1 || header_.intercept != 0; }

  void ReadStored(std::span<std::byte> bytes) {
    reader_.Read(bytes);
    if (!header_.big_endian) return;
    const int64_t width = BytesPer(header_.info.type);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::ranges::reverse(bytes.subspan(at, width));
    }
  }

  Header header_;
  VolumeInfo info_;
  int64_t unread_voxels_;
  ByteReader reader_;
};

}  // namespace

PlacementMatrix::PlacementMatrix(const VolumeInfo& info, double unit_mm)
    : axes(DeclaredAxes(info)) {
  const Affine affine = Scaled(info.geometry.to_patient, 1 / unit_mm);
  const bool leaves_plane =
      affine.steps[0].z != 0 || affine.steps[1].z != 0 || affine.origin.z != 0;
  if (leaves_plane) axes = std::max(axes, 3);
  for (int row = 0; row < 3; ++row) {
    // Adding zero turns -0 into 0.
    for (int axis = 0; axis < 3; ++axis) steps[axis][row] = affine.steps[axis][row] + 0.0;
    origin[row] = affine.origin[row] + 0.0;
  }
  steps[kTimeAxis][kTimeAxis] = info.geometry.time_step_s > 0 ? info.geometry.time_step_s : 1;
}

std::unique_ptr<VolumeSource> OpenVolume(std::span<const InputFile> files) {
  Header header = ReadHeader(files.front().path);
  CheckPlausible(header.info);
  if (header.detached && files.size() != 2) {
    throw Refusal("the header keeps its voxels elsewhere: they must be in one file beside it");
  }
  if (!header.detached && files.size() != 1) {
    throw Refusal(fmt::format("{} files were sent for one volume", files.size()));
  }
  const std::filesystem::path& data = files.back().path;
  if (header.offset == Header::kAtEnd) {
    if (header.compressed)
      throw Refusal("the header does not say where its compressed data starts");
    header.offset = std::max<int64_t>(File(data).Size() - header.info.Bytes(), 0);
  }
  return std::make_unique<FileSource>(header, data);
}

void CheckWritable(FileFormat format, const VolumeInfo& info) {
  const bool is_nifti = format == FileFormat::kNifti || format == FileFormat::kNiftiGz;
  if (is_nifti && std::ranges::max(info.shape.size) > INT16_MAX) {
    throw Refusal("NIfTI holds at most 32,767 voxels along an axis: write NRRD or MetaImage");
  }
}

VolumeWriter::VolumeWriter(const std::filesystem::path& path, FileFormat format,
                           const VolumeInfo& info)
    : file_(File::Create(path)), format_(format), info_(info) {
  CheckWritable(format, info);
  switch (format) {
    case FileFormat::kNifti:
    case FileFormat::kNiftiGz:
      stream_.emplace(file_,
                      format == FileFormat::kNifti ? Compression::kNone : Compression::kGzip);
      stream_->Write(AsBytes(NiftiHeader(info)));
      break;
    case FileFormat::kNrrd:
      file_.Append(AsBytes(NrrdHeader(info)));
      stream_.emplace(file_, Compression::kGzip);
      break;
    case FileFormat::kMetaImage:
      file_.Append(AsBytes(MetaImageHeader(info, 0)));
      stream_.emplace(file_, Compression::kZlib);
      break;
  }
}

void VolumeWriter::Finish() {
  stream_->Finish();
  if (format_ == FileFormat::kMetaImage) {
    const int64_t compressed_bytes = file_.Size() - std::ssize(MetaImageHeader(info_, 0));
    file_.WriteAt(0, AsBytes(MetaImageHeader(info_, compressed_bytes)));
  }
}

}  // namespace tomoseg
