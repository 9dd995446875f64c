#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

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
  SavedVolume(const VolumeInfo& info, const std::filesystem::path& path, int64_t offset = 0)
      : file_(path), view_{info, &file_.bytes()[offset]} {}

  const VolumeView& operator*() const { return view_; }
  const VolumeView* operator->() const { return &view_; }

 private:
  MappedFile file_;
  VolumeView view_;
};

/// The folder in which one stage of a job leaves things for the next, as plain bytes that are
/// mapped and not copied. A file is only ever replaced, never changed, so it may have several
/// names.
class Scratch {
 public:
  explicit Scratch(std::filesystem::path folder, std::string prefix = {})
      : folder_(std::move(folder)), prefix_(std::move(prefix)) {}

  Scratch Folder(const std::string& name) const { return Scratch(Path(name)); }
  /// The same folder, with names of its own.
  Scratch OfTimePoint(int64_t time) const { return Scratch(folder_, std::to_string(time) + "."); }

  std::filesystem::path Path(const std::string& name) const { return folder_ / (prefix_ + name); }
  bool Has(const std::string& name) const { return std::filesystem::exists(Path(name)); }
  File Create(const std::string& name) const;

  /// These give files on the same disk a further name, and copy nothing.
  void Link(const std::string& name, const std::filesystem::path& file) const;
  void Link(const std::string& name, const Scratch& from, const std::string& its_name) const {
    Link(name, from.Path(its_name));
  }
  void LinkVolume(const std::string& name, const Scratch& from, const std::string& its_name) const;
  void LinkAll(const Scratch& from) const;

  template <typename T>
    requires std::is_trivially_copyable_v<T>
  void SaveArray(const std::string& name, std::span<const T> values) const {
    Create(name).Append(std::as_bytes(values));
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

  template <typename T>
  void SaveList(const std::string& name, const std::vector<T>& values) const {
    SaveArray(name, std::span(values));
  }
  template <typename T>
  std::vector<T> LoadList(const std::string& name) const {
    const SavedArray<T> saved = OpenArray<T>(name);
    return {(*saved).begin(), (*saved).end()};
  }

  void SaveText(const std::string& name, std::string_view text) const {
    Create(name).Append(AsBytes(text));
  }
  std::string LoadText(const std::string& name) const {
    return std::string(MappedFile(Path(name)).text());
  }

  /// A volume of zeros, for WriteUnlessZero to fill.
  File CreateVolume(const std::string& name, const VolumeInfo& info) const;
  void SaveVolume(const std::string& name, const VolumeView& volume) const;
  /// Reads all of `source`, showing each slab to `inspect(first_voxel, slab)` on the way.
  void SaveVolume(const std::string& name, VolumeSource& source,
                  const std::function<void(int64_t, const VolumeView&)>& inspect) const;
  VolumeInfo InfoOf(const std::string& name) const { return Load<VolumeInfo>(name + ".info"); }
  SavedVolume OpenVolume(const std::string& name) const;
  /// Only that time point comes into memory, and only while the result lives. A volume with no time
  /// axis is its own time point 0.
  SavedVolume OpenTimePoint(const std::string& name, int64_t time) const;

 private:
  std::filesystem::path folder_;
  std::string prefix_;
};

bool IsAllZero(std::span<const std::byte> bytes);
/// Leaves out stretches of zeros, which make up most of a label volume and then take no disk.
void WriteUnlessZero(const File& file, int64_t offset, std::span<const std::byte> bytes);

}  // namespace tomoseg
