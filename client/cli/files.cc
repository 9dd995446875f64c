#include "client/cli/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <regex>

#include "base/error.h"
#include "base/sha256.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

/// The first that fits counts.
constexpr auto kFormats = std::to_array<std::pair<std::string_view, v1::Format>>({
    {".nii.gz", v1::FORMAT_NIFTI_GZ},
    {".nii", v1::FORMAT_NIFTI},
    {".seg.nrrd", v1::FORMAT_SLICER_SEGMENTATION},
    {".nrrd", v1::FORMAT_NRRD},
    {".mha", v1::FORMAT_META_IMAGE},
    {".dcm", v1::FORMAT_DICOM},
    {".ome.tif", v1::FORMAT_OME_TIFF},
    {".ome.tiff", v1::FORMAT_OME_TIFF},
    {".ome.btf", v1::FORMAT_OME_TIFF},
    {".tif", v1::FORMAT_TIFF},
    {".tiff", v1::FORMAT_TIFF},
    {".btf", v1::FORMAT_BIG_TIFF},
    {".zip", v1::FORMAT_TIFF_SLICES},
    {".zip", v1::FORMAT_PNG_SLICES},
    {".am", v1::FORMAT_AMIRA},
    {".mrc", v1::FORMAT_MRC},
    {".map", v1::FORMAT_MRC},
    {".rec", v1::FORMAT_MRC},
    {".h5", v1::FORMAT_HDF5},
    {".hdf5", v1::FORMAT_HDF5},
    {".raw", v1::FORMAT_RAW},
});

[[noreturn]] void Refuse(const fs::path& path, const std::string& cause) {
  throw Refusal(path.string() + ": " + cause);
}

fs::path Readable(fs::path path) {
  if (access(path.c_str(), R_OK) != 0) Refuse(path, std::strerror(errno));
  if (!fs::is_regular_file(path)) Refuse(path, "it is not a file");
  return path;
}

/// The file that a detached header names, or nothing.
fs::path DataFileOf(const fs::path& header) {
  static const std::regex kField(R"(\s*(?:ElementDataFile\s*=|data ?file:)\s*(?:\./)?(.*\S)\s*)",
                                 std::regex::icase);
  std::ifstream file(header);
  std::smatch match;
  for (std::string line; std::getline(file, line);) {
    if (line.size() > 1000 || !std::regex_match(line, match, kField)) continue;
    const fs::path name = match.str(1);
    if (name == "LOCAL") break;
    // A header from elsewhere must not be able to send away any file of the user's.
    if (name.has_parent_path()) Refuse(header, "its data file must be in the same folder");
    return header.parent_path() / name;
  }
  return {};
}

std::vector<LocalInput> FilesIn(const std::string& role, const fs::path& folder) try {
  std::vector<LocalInput> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_directory()) continue;
    files.push_back({role, Readable(entry.path()), entry.path().lexically_relative(folder)});
  }
  if (files.empty()) Refuse(folder, "the folder holds no files");
  std::ranges::sort(files, {}, &LocalInput::name);
  return files;
} catch (const fs::filesystem_error& error) {
  Refuse(folder, error.code().message());
}

/// Where an output is put together.
fs::path FolderFor(const fs::path& output) {
  return fs::is_directory(output) ? output : output.parent_path();
}

}  // namespace

bool EndsIn(const fs::path& path, std::string_view ending) {
  std::string name = path.filename();
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return name.ends_with(ending);
}

std::vector<LocalInput> FilesOf(const std::string& role, const fs::path& path) {
  if (std::error_code absent; fs::is_directory(path, absent)) return FilesIn(role, path);
  std::vector<LocalInput> files = {{role, Readable(path)}};
  if (EndsIn(path, ".mhd") || EndsIn(path, ".nhdr")) {
    if (const fs::path data = DataFileOf(path); !data.empty()) {
      files.push_back({role, Readable(data)});
    }
  }
  return files;
}

v1::Format FormatOf(const fs::path& path, v1::Format slices) {
  if (NamesFolder(path) || EndsIn(path, ".zip")) return slices;
  for (const auto& [ending, format] : kFormats) {
    if (EndsIn(path, ending)) return format;
  }
  Refuse(
      path,
      "the ending chooses the format: use .nii.gz, .nii, .nrrd, .seg.nrrd, .mha, .tif, "
      ".ome.tif, .btf, .am, .mrc, .h5, .raw, .dcm, .stl, .ply, .zip, or / for a folder of slices");
}

std::string_view EndingOf(v1::Format format) {
  for (const auto& [ending, its_format] : kFormats) {
    if (its_format == format && format != v1::FORMAT_DICOM) return ending;
  }
  return kFormats.front().first;
}

void MakeFolder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) Refuse(folder, error.message());
  if (access(folder.c_str(), W_OK) != 0) Refuse(folder, std::strerror(errno));
}

fs::path Resolved(const fs::path& path) {
  const fs::path whole = fs::weakly_canonical(fs::absolute(path));
  return whole.has_filename() ? whole : whole.parent_path();
}

bool IsInput(const fs::path& path, std::span<const LocalInput> inputs) {
  const auto is_it = [&](const LocalInput& input) { return fs::equivalent(input.path, path); };
  return fs::exists(path) && std::ranges::any_of(inputs, is_it);
}

void CheckOutputs(std::span<const fs::path> outputs, std::span<const LocalInput> inputs) {
  std::vector<fs::path> seen;
  for (const fs::path& output : outputs) {
    const fs::path path = Resolved(output);
    const bool is_folder = NamesFolder(output);
    if (fs::exists(path) && !(is_folder ? fs::is_directory(path) : fs::is_regular_file(path))) {
      Refuse(output, is_folder ? "it is not a folder" : "it is not a file");
    }
    if (!fs::is_directory(path.parent_path())) Refuse(output, "its folder does not exist");
    if (access(FolderFor(path).c_str(), W_OK) != 0) Refuse(output, std::strerror(errno));
    if (std::ranges::count(seen, path) > 0) Refuse(output, "it is named for two outputs");
    seen.push_back(path);
    if (IsInput(path, inputs)) Refuse(output, "it is an input, which would be lost");
    const auto lies_in_it = [&](const LocalInput& input) {
      return Resolved(input.path).parent_path() == path;
    };
    if (is_folder && std::ranges::any_of(inputs, lies_in_it)) {
      Refuse(output, "it holds an input: write the slices to a folder of their own");
    }
  }
}

TemporaryPath::TemporaryPath(const fs::path& folder) : path_(folder / (".tomoseg-" + RandomId())) {}

TemporaryPath::~TemporaryPath() {
  std::error_code absent;
  fs::remove_all(path_, absent);
}

void Replace(const fs::path& path, const fs::path& successor) {
  // A result that replaces a private file stays private.
  if (fs::is_regular_file(path)) fs::permissions(successor, fs::status(path).permissions());
  fs::rename(successor, path);
}

PendingFile::PendingFile(const fs::path& path, Unpacker unpack)
    : path_(NamesFolder(path) ? Resolved(path) / "" : Resolved(path)),
      unpack_(unpack),
      temporary_(FolderFor(Resolved(path))),
      file_(File::Create(*temporary_)) {}

void PendingFile::Commit() {
  if (unpack_ != nullptr) return unpack_(*temporary_, path_);
  file_.Sync();
  Replace(path_, *temporary_);
}

}  // namespace tomoseg
