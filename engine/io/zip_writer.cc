#include "engine/io/zip_writer.h"

#include <zip.h>

#include <memory>
#include <system_error>
#include <tuple>

#include "base/file.h"

namespace tomoseg {

ZipWriter::ZipWriter(const std::filesystem::path& path) : path_(path), folder_(path.parent_path()) {
  MakePrivateFolder(folder_.path());
}

std::filesystem::path ZipWriter::Add(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  names_.insert(name);
  return folder_.path() / name;
}

void ZipWriter::Finish() {
  if (names_.empty()) {
    // libzip would write no file at all.
    return File::Create(path_).Append(AsBytes("PK\5\6" + std::string(18, '\0')));
  }
  std::unique_ptr<zip_t, decltype(&zip_discard)> zip(
      zip_open(path_.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
  const auto check = [&](bool succeeded) {
    if (succeeded) return;
    throw std::system_error(zip ? zip_error_code_system(zip_get_error(zip.get())) : errno,
                            std::generic_category(), "cannot write the zip");
  };
  check(zip != nullptr);
  for (const std::string& name : names_) {
    zip_source_t* source = zip_source_file(zip.get(), (folder_.path() / name).c_str(), 0, 0);
    check(source != nullptr);
    const int64_t entry = zip_file_add(zip.get(), name.c_str(), source, ZIP_FL_ENC_UTF_8);
    if (entry < 0) zip_source_free(source);
    check(entry >= 0 && zip_set_file_compression(zip.get(), entry, ZIP_CM_STORE, 0) == 0);
  }
  check(zip_close(zip.get()) == 0);
  std::ignore = zip.release();  // Closing has freed it.
}

}  // namespace tomoseg
