#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <type_traits>

#include "base/file.h"
#include "engine/core/volume_source.h"

namespace tomoseg {

/// An array that an earlier stage saved.
template <typename T>
class SavedArray {
 public:
  explicit SavedArray(const std::filesystem::path& path) : file_(path) {}

  std::span<const T> operator*() const {
    return {reinterpret_cast<const T*>(file_.bytes().data()), file_.bytes().size() / sizeof(T)};
  }

 private:
  MappedFile file_;
};

/// A volume that an earlier stage saved.
class SavedVolume {
 public:
  SavedVolume(const VolumeInfo& info, const std::filesystem::path& path)
      : file_(path), view_{info, file_.bytes().data()} {}

  const VolumeView& operator*() const { return view_; }
  const VolumeView* operator->() const { return &view_; }

 private:
  MappedFile file_;
  VolumeView view_;
};

/// The folder in which one stage of a job leaves things for the next, as plain bytes that are
/// mapped and not copied.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path Path(const std::string& name) const { return folder_ / name; }

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void SaveArray(const std::string& name, std::span<const T> values) const {
    File::Create(Path(name)).Append(std::as_bytes(values));
  }
  template <typename T>
  SavedArray<T> OpenArray(const std::string& name) const {
    return SavedArray<T>(Path(name));
  }

  template <typename T>
  void Save(const std::string& name, const T& value) const {
    SaveArray(name, std::span(&value, 1));
  }
  template <typename T>
  T Load(const std::string& name) const {
    return (*OpenArray<T>(name)).front();
  }

  void SaveVolume(const std::string& name, const VolumeView& volume) const;
  /// Reads all of `source`, showing each slab to `inspect(first_voxel, slab)` on the way.
  void SaveVolume(const std::string& name, VolumeSource& source,
                  const std::function<void(int64_t, const VolumeView&)>& inspect) const;
  SavedVolume OpenVolume(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace tomoseg
