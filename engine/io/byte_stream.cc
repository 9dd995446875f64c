#include "engine/io/byte_stream.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/error.h"

namespace tomoseg {
namespace {

constexpr size_t kBufferBytes = size_t{1} << 18;
/// ISA-L counts bytes in 32 bits.
constexpr size_t kMostBytesAtOnce = size_t{1} << 30;

}  // namespace

void RefuseTruncated() {
  throw Refusal("the file is truncated: it ends before the data that its header announces");
}

Compression GzipOrNone(const std::filesystem::path& path) {
  std::array<char, 2> start{};
  File(path).ReadAt(0, std::as_writable_bytes(std::span(start)));
  return IsGzip({start.data(), start.size()}) ? Compression::kGzip : Compression::kNone;
}

Compression GzipOrZlib(const std::filesystem::path& path, int64_t offset) {
  std::array<std::byte, 1> first{};
  File(path).ReadAt(offset, first);
  return first[0] == std::byte{0x1f} ? Compression::kGzip : Compression::kZlib;
}

bool InflateWhole(std::span<const std::byte> stream, std::span<std::byte> bytes) {
  if (std::max(stream.size(), bytes.size()) > kMostBytesAtOnce) return false;
  const auto state = std::make_unique<inflate_state>();
  isal_inflate_init(state.get());
  state->crc_flag = ISAL_ZLIB;
  state->next_in = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(stream.data()));
  state->avail_in = stream.size();
  state->next_out = reinterpret_cast<uint8_t*>(bytes.data());
  state->avail_out = bytes.size();
  return isal_inflate(state.get()) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
         state->avail_out == 0;
}

void ByteSource::Skip(int64_t count) {
  std::vector<std::byte> unused(std::clamp<int64_t>(count, 0, kBufferBytes));
  for (; count > 0; count -= std::ssize(unused)) {
    Read(std::span(unused).first(std::min(count, std::ssize(unused))));
  }
}

ByteReader::ByteReader(const std::filesystem::path& path, int64_t offset, Compression compression)
    : file_(path), offset_(offset), compression_(compression) {
  if (compression == Compression::kNone) return;
  state_ = std::make_unique<inflate_state>();
  input_.resize(kBufferBytes);
  isal_inflate_init(state_.get());
  StartMember();
}

ByteReader::~ByteReader() = default;

void ByteReader::StartMember() {
  isal_inflate_reset(state_.get());
  state_->crc_flag = compression_ == Compression::kGzip ? ISAL_GZIP : ISAL_ZLIB;
}

size_t ByteReader::Inflate(std::span<std::byte> bytes) {
  if (state_->avail_in == 0) {
    state_->next_in = reinterpret_cast<uint8_t*>(input_.data());
    state_->avail_in = file_.ReadAt(offset_, input_);
    offset_ += state_->avail_in;
  }
  const bool starved = state_->avail_in == 0;
  const size_t room = std::min(bytes.size(), kMostBytesAtOnce);
  state_->next_out = reinterpret_cast<uint8_t*>(bytes.data());
  state_->avail_out = room;
  if (isal_inflate(state_.get()) != ISAL_DECOMP_OK) {
    throw Refusal("the file is damaged: its compressed data cannot be read");
  }
  const size_t count = room - state_->avail_out;
  if (starved && count == 0 && state_->block_state != ISAL_BLOCK_FINISH) RefuseTruncated();
  return count;
}

size_t ByteReader::ReadUpTo(std::span<std::byte> bytes) {
  size_t done = 0;
  if (!state_) {
    done = file_.ReadAt(offset_, bytes);
    offset_ += done;
    return done;
  }
  while (done < bytes.size()) {
    if (state_->block_state == ISAL_BLOCK_FINISH) {
      if (state_->avail_in == 0 && offset_ == file_.Size()) break;
      // Parallel compressors write several gzip members in a row.
      StartMember();
    }
    done += Inflate(bytes.subspan(done));
  }
  return done;
}

void ByteReader::Read(std::span<std::byte> bytes) {
  if (ReadUpTo(bytes) != bytes.size()) RefuseTruncated();
}

void ByteReader::Skip(int64_t count) {
  if (state_) return ByteSource::Skip(count);
  if (count > file_.Size() - offset_) RefuseTruncated();
  offset_ += count;
}

void ByteReader::Finish() {
  std::array<std::byte, 4096> unused{};
  while (state_ && state_->block_state != ISAL_BLOCK_FINISH) Inflate(unused);
}

void SetSpaceAside(const File& file, int64_t offset, int64_t bytes) {
  constexpr int64_t kLeastBytes = int64_t{1} << 20;
  if (bytes >= kLeastBytes) fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, offset, bytes);
}

ByteWriter::ByteWriter(const File& file, Compression compression)
    : ByteWriter(
          [&file](std::span<const std::byte> bytes) {
            SetSpaceAside(file, file.Size(), std::ssize(bytes));
            file.Append(bytes);
          },
          compression) {}

ByteWriter::ByteWriter(Sink sink, Compression compression) : sink_(std::move(sink)) {
  if (compression == Compression::kNone) return;
  stream_ = std::make_unique<isal_zstream>();
  workspace_.resize(ISAL_DEF_LVL1_DEFAULT);
  output_.resize(kBufferBytes);
  isal_deflate_init(stream_.get());
  stream_->level = 1;
  stream_->level_buf = workspace_.data();
  stream_->level_buf_size = workspace_.size();
  stream_->gzip_flag = compression == Compression::kGzip ? IGZIP_GZIP : IGZIP_ZLIB;
}

ByteWriter::~ByteWriter() = default;

void ByteWriter::Deflate(std::span<const std::byte> bytes, bool last) {
  stream_->next_in = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(bytes.data()));
  stream_->avail_in = bytes.size();
  stream_->end_of_stream = last ? 1 : 0;
  while (last ? stream_->internal_state.state != ZSTATE_END : stream_->avail_in > 0) {
    stream_->next_out = output_.data();
    stream_->avail_out = output_.size();
    if (isal_deflate(stream_.get()) != COMP_OK) throw std::runtime_error("compression failed");
    sink_(std::as_bytes(std::span(output_).first(output_.size() - stream_->avail_out)));
  }
}

void ByteWriter::Write(std::span<const std::byte> bytes) {
  if (!stream_) return sink_(bytes);
  for (size_t done = 0; done < bytes.size(); done += kMostBytesAtOnce) {
    Deflate(bytes.subspan(done, std::min(bytes.size() - done, kMostBytesAtOnce)), false);
  }
}

void ByteWriter::Finish() {
  if (stream_) Deflate({}, true);
}

}  // namespace tomoseg
