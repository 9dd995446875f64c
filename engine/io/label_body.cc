#include "engine/io/label_body.h"

#include <cstring>

namespace tomoseg {
namespace {

File NamelessFileBeside(std::filesystem::path path) {
  File file = File::Create(path += ".body");
  std::filesystem::remove(path);
  return file;
}

template <typename T>
void MarkLabels(std::span<const std::byte> bytes, std::vector<uint8_t>& occurs) {
  // Labels come in long runs, and a block that repeats the one before it has nothing new.
  constexpr size_t kBlock = 32 / sizeof(T);
  const std::span voxels(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T));
  for (size_t at = 0; at < voxels.size(); at += kBlock) {
    const size_t count = std::min(kBlock, voxels.size() - at);
    if (at > 0 && count == kBlock &&
        std::memcmp(&voxels[at], &voxels[at - kBlock], kBlock * sizeof(T)) == 0) {
      continue;
    }
    for (const T label : voxels.subspan(at, count)) occurs[label] = 1;
  }
}

}  // namespace

LabelBodyWriter::LabelBodyWriter(const std::filesystem::path& path, Content content,
                                 Compression compression)
    : content_(std::move(content)),
      file_(File::Create(path)),
      body_(NamelessFileBeside(path)),
      stream_(body_, compression) {}

void LabelBodyWriter::Write(std::span<const std::byte> planes) {
  if (content_.info.type == VoxelType::kUint8) {
    MarkLabels<uint8_t>(planes, occurs_);
  } else {
    MarkLabels<uint16_t>(planes, occurs_);
  }
  stream_.Write(Encode(planes));
}

void LabelBodyWriter::Finish() {
  stream_.Finish();
  Legend legend = *content_.labels;
  for (int label = 1; label < kLabelCount; ++label) {
    if (occurs_[label] != 0) legend.try_emplace(label);
  }
  file_.Append(AsBytes(HeaderOf(content_.info, legend, body_.Size())));
  std::vector<std::byte> buffer(size_t{1} << 18);
  for (int64_t at = 0; at < body_.Size(); at += std::ssize(buffer)) {
    file_.Append(std::span(buffer).first(body_.ReadAt(at, buffer)));
  }
}

}  // namespace tomoseg
