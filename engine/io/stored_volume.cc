#include "engine/io/stored_volume.h"

#include <cstring>

#include "base/error.h"

namespace tomoseg {
namespace {

/// Calls `visit` with an unsigned integer as wide as `type`.
template <typename Visitor>
void VisitWord(VoxelType type, const Visitor& visit) {
  switch (BytesPer(type)) {
    case 1:
      return visit(uint8_t{});
    case 2:
      return visit(uint16_t{});
    case 4:
      return visit(uint32_t{});
    default:
      return visit(uint64_t{});
  }
}

class StoredVolume final : public VolumeSource {
 public:
  StoredVolume(const Header& header, std::unique_ptr<ByteSource> voxels, int channel)
      : header_(header),
        info_(header.info),
        voxels_(std::move(voxels)),
        channel_(channel),
        run_bytes_(info_.shape.Stride(header.axes_within_channel) * BytesPer(info_.type)),
        unread_voxels_(info_.shape.Count()) {
    if (IsScaled()) info_.type = VoxelType::kFloat32;
  }

  const VolumeInfo& info() const override { return info_; }
  Legend legend() const override { return header_.legend; }
  int channels() const override { return header_.stored_channels - (header_.has_alpha ? 1 : 0); }
  std::vector<std::string> notes() const override { return header_.notes; }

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
    if (unread_voxels_ == 0) voxels_->Finish();
  }

 private:
  bool IsScaled() const { return header_.slope != 1 || header_.intercept != 0; }

  void ReadStored(std::span<std::byte> bytes) {
    if (header_.stored_channels == 1) {
      voxels_->Read(bytes);
    } else if (header_.axes_within_channel == 0) {
      VisitWord(header_.info.type, [&](auto word) { ReadInterleaved<decltype(word)>(bytes); });
    } else {
      ReadRuns(bytes);
    }
    if (header_.big_endian) SwapBytes(bytes, header_.info.type);
  }

  template <typename Word>
  void ReadInterleaved(std::span<std::byte> bytes) {
    const size_t channels = header_.stored_channels;
    const size_t most_voxels = (size_t{1} << 18) / channels;
    std::span wanted(reinterpret_cast<Word*>(bytes.data()), bytes.size() / sizeof(Word));
    std::vector<Word> all;
    while (!wanted.empty()) {
      const size_t count = std::min(wanted.size(), most_voxels);
      all.resize(count * channels);
      voxels_->Read(std::as_writable_bytes(std::span(all)));
      for (size_t i = 0; i < count; ++i) wanted[i] = all[i * channels + channel_];
      wanted = wanted.subspan(count);
    }
  }

  void ReadRuns(std::span<std::byte> bytes) {
    while (!bytes.empty()) {
      if (left_in_run_ == 0) {
        voxels_->Skip(channel_ * run_bytes_);
        left_in_run_ = run_bytes_;
      }
      const int64_t count = std::min(std::ssize(bytes), left_in_run_);
      voxels_->Read(bytes.first(count));
      bytes = bytes.subspan(count);
      left_in_run_ -= count;
      if (left_in_run_ == 0) voxels_->Skip((header_.stored_channels - 1 - channel_) * run_bytes_);
    }
  }

  Header header_;
  VolumeInfo info_;
  std::unique_ptr<ByteSource> voxels_;
  int64_t channel_;
  /// Of one channel, before the next takes its turn.
  int64_t run_bytes_;
  int64_t left_in_run_ = 0;
  int64_t unread_voxels_;
};

}  // namespace

std::unique_ptr<ByteSource> OpenVoxels(const Header& header, std::span<const InputFile> files) {
  CheckPlausible(header.info, header.stored_channels);
  if (header.detached && files.size() != 2) {
    throw Refusal("the header keeps its voxels elsewhere: they must be in one file beside it");
  }
  const std::filesystem::path& data = header.detached ? files.back().path : OnlyFile(files);
  int64_t offset = header.offset;
  if (offset == Header::kAtEnd) {
    if (header.compressed)
      throw Refusal("the header does not say where its compressed data starts");
    offset = std::max<int64_t>(File(data).Size() - header.info.Bytes() * header.stored_channels, 0);
  }
  auto reader = std::make_unique<ByteReader>(
      data, offset, header.compressed ? GzipOrZlib(data, offset) : Compression::kNone);
  reader->Skip(header.skip);
  return reader;
}

std::unique_ptr<VolumeSource> OpenStored(const Header& header, std::unique_ptr<ByteSource> voxels,
                                         const ReadOptions& options) {
  CheckPlausible(header.info, header.stored_channels);
  return std::make_unique<StoredVolume>(header, std::move(voxels), options.channel.value_or(0));
}

void SwapBytes(std::span<std::byte> values, VoxelType type) {
  VisitWord(type, [&]<typename Word>(Word) {
    for (Word& word :
         std::span(reinterpret_cast<Word*>(values.data()), values.size() / sizeof(Word))) {
      if constexpr (sizeof(Word) == 2) word = __builtin_bswap16(word);
      if constexpr (sizeof(Word) == 4) word = __builtin_bswap32(word);
      if constexpr (sizeof(Word) == 8) word = __builtin_bswap64(word);
    }
  });
}

StoredWriter::StoredWriter(const std::filesystem::path& path, std::string_view header,
                           Compression compression)
    : file_(File::Create(path)), stream_(file_, compression) {
  file_.Append(AsBytes(header));
}

VoxelType TypeWithCode(const TypeCodes& codes, int code) {
  const auto* found = std::ranges::find(codes, code);
  if (found == codes.end()) {
    throw Refusal("the voxels are not plain numbers (they may be complex): save their magnitude");
  }
  return static_cast<VoxelType>(found - codes.begin());
}

void RefuseAxes() { throw Refusal("the volume has more axes than x, y, z, time and channels"); }

}  // namespace tomoseg
