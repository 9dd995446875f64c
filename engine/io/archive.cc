#include "engine/io/archive.h"

#include <fmt/format.h>
#include <zip.h>

#include <functional>
#include <memory>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "base/sha256.h"
#include "engine/dicom/signature.h"

namespace tomoseg {
namespace {

[[noreturn]] void RefuseZip(int zip_error) {
  if (zip_error == ZIP_ER_NOPASSWD || zip_error == ZIP_ER_ENCRNOTSUPP) {
    throw Refusal("the zip is encrypted: unpack it and send the folder");
  }
  if (zip_error == ZIP_ER_COMPNOTSUPP) {
    throw Refusal("the zip's compression method is not supported: unpack it and send the folder");
  }
  throw Refusal("the zip is damaged or cut short: send it again");
}

class Unpacker {
 public:
  Unpacker(std::filesystem::path scratch_folder, const UploadLimits& limits)
      : scratch_folder_(std::move(scratch_folder)), limits_(limits) {}

  void Add(UnpackedFile file) {
    if (std::ssize(files_) >= limits_.files) {
      throw Refusal(Refusal::Kind::kTooLarge,
                    fmt::format("the upload holds more than {} files", limits_.files));
    }
    files_.push_back(std::move(file));
  }

  void AddZip(const InputFile& file, int64_t index, const Progress& progress) {
    int error = ZIP_ER_OK;
    const std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
        zip_open(file.path.c_str(), ZIP_RDONLY, &error), zip_discard);
    if (!zip) RefuseZip(error);
    // The whole directory is held to the limits before any byte is written.
    const size_t first = files_.size();
    for (int64_t entry = 0; entry < zip_get_num_entries(zip.get(), 0); ++entry) {
      const zip_stat_t declared = Stat(zip.get(), entry);
      if (std::string_view(declared.name).ends_with('/')) continue;
      Add({{declared.name, {}}, {index, entry}});
      CountBytes(declared.size);
    }
    std::filesystem::create_directories(scratch_folder_);
    for (size_t next = first; next < files_.size(); ++next) {
      UnpackedFile& unpacked = files_[next];
      unpacked.path = scratch_folder_ / RandomId();
      Extract(zip.get(), *unpacked.origin.zip_entry, File::Create(unpacked.path), [&] {
        progress.Report(static_cast<double>(next - first) / (files_.size() - first));
      });
    }
  }

  std::vector<UnpackedFile> Finish() { return std::move(files_); }

 private:
  static zip_stat_t Stat(zip_t* zip, int64_t entry) {
    zip_stat_t declared;
    if (zip_stat_index(zip, entry, ZIP_FL_ENC_RAW, &declared) != 0) RefuseZip(ZIP_ER_INCONS);
    return declared;
  }

  void CountBytes(uint64_t bytes) {
    if (std::cmp_greater(bytes, limits_.expanded_bytes - expanded_bytes_)) {
      throw Refusal(
          Refusal::Kind::kTooLarge,
          fmt::format("the upload unpacks to more than {} bytes", limits_.expanded_bytes));
    }
    expanded_bytes_ += bytes;
  }

  /// Stops at the size that the zip declares, which may be false.
  void Extract(zip_t* zip, int64_t entry, const File& target, const std::function<void()>& report) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> source(zip_fopen_index(zip, entry, 0),
                                                                    zip_fclose);
    if (!source) RefuseZip(zip_error_code_zip(zip_get_error(zip)));
    auto left = static_cast<int64_t>(Stat(zip, entry).size);
    while (const int64_t count = zip_fread(source.get(), buffer_.data(), buffer_.size())) {
      if (count < 0) RefuseZip(zip_error_code_zip(zip_file_get_error(source.get())));
      left -= count;
      if (left < 0) RefuseZip(ZIP_ER_INCONS);
      target.Append(std::span(buffer_).first(count));
      report();
    }
  }

  std::filesystem::path scratch_folder_;
  UploadLimits limits_;
  int64_t expanded_bytes_ = 0;
  std::vector<std::byte> buffer_ = std::vector<std::byte>(size_t{1} << 20);
  std::vector<UnpackedFile> files_;
};

}  // namespace

std::vector<UnpackedFile> Unpack(std::span<const InputFile> files,
                                 const std::filesystem::path& scratch_folder,
                                 const UploadLimits& limits, const Progress& progress) {
  Unpacker unpacker(scratch_folder, limits);
  const double share = 1.0 / std::max<size_t>(files.size(), 1);
  for (int64_t index = 0; index < std::ssize(files); ++index) {
    if (dicom::SignatureOf(files[index].path) == dicom::Signature::kZip) {
      unpacker.AddZip(files[index], index, progress.Part(index * share, (index + 1) * share));
    } else {
      unpacker.Add({files[index], {index}});
    }
  }
  return unpacker.Finish();
}

}  // namespace tomoseg
