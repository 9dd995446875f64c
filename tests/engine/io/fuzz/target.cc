#include "tests/engine/io/fuzz/target.h"

#include <unistd.h>

#include <stdexcept>

#include "base/error.h"
#include "base/file.h"
#include "engine/io/volume_file.h"

namespace tomoseg {
namespace {

/// A folder that lasts as long as the process.
const std::filesystem::path& Folder() {
  static const struct Owned {
    Owned() { std::filesystem::create_directories(path); }
    ~Owned() { std::filesystem::remove_all(path); }
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("tomoseg-fuzz-" + std::to_string(getpid()));
  } kFolder;
  return kFolder.path;
}

std::string Written(FileFormat format, const VolumeView& volume,
                    const std::optional<Legend>& labels) {
  const std::filesystem::path path = Folder() / "written";
  VolumeWriter writer(path, format, volume, labels);
  writer.Write(volume.bytes());
  writer.Finish();
  return std::string(MappedFile(path).text());
}

}  // namespace

bool ReadOrRefuse(std::string_view file) {
  // The worker has limits of its own, which would let a mutation run for minutes.
  constexpr int64_t kMostVoxels = 1 << 20;
  // libhdf5 parses these, and does not survive every mutation.
  if (file.find("\x89HDF") != std::string_view::npos) return false;

  const InputFile input{"input", Folder() / "input"};
  File::Create(input.path).Append(AsBytes(file));
  try {
    HoldsVolume({&input, 1});
    ReadOptions options;
    options.scratch_folder = Folder();
    if (file.size() % 2 == 0) options.channel = 0;
    if (file.size() % 3 == 0) options.drawn_on = Shape{{6, 5, 4, 1}};
    const std::unique_ptr<VolumeSource> source = OpenVolume({&input, 1}, options);
    if (source->info().shape.Count() > kMostVoxels) return false;
    const Legend legend = source->legend();
    ForEachSlab(*source, [](int64_t, const VolumeView&) {});
    source->notes();
    if (!legend.empty() && legend.rbegin()->first <= UINT8_MAX) {
      const auto labels = Volume<uint8_t>::Zeros({}, source->info().geometry);
      for (const FileFormat format : {FileFormat::kAmira, FileFormat::kSlicerSegmentation}) {
        Written(format, labels.View(), legend);
      }
    }
    return true;
  } catch (const Refusal& refusal) {
    if (std::string_view(refusal.what()).find('\n') != std::string_view::npos) throw;
    return false;
  }
}

std::vector<std::string> SoundFiles() {
  using enum FileFormat;
  using namespace std::string_literals;
  std::vector<std::string> files = {
      "# Avizo 3D ASCII 2.0\ndefine Lattice 2 1 1\nParameters {\n Materials { A { Id 0 } B { Id 5, "
      "Color \"1 0 0\" } }\n BoundingBox 0 1 0 1 0 1\n}\nLattice { float[1] Labels } = @1\n@1\n0 "
      "5\n",
      "NRRD0004\ntype: uint8\ndimension: 4\nspace: LPS\nsizes: 2 2 1 1\nencoding: raw\n"
      "space directions: none (1,0,0) (0,1,0) (0,0,1)\nkinds: list domain domain domain\n"
      "space origin: (1,1,1)\nSegment0_Name:=a\nSegment1_Layer:=1\nSegment1_LabelValue:=1\n"
      "Segmentation_ConversionParameters:=Reference image geometry|"
      "-1;0;0;0;0;-1;0;0;0;0;1;0;0;0;0;1;0;5;0;4;0;3;|&\n\n\1\0\0\1"s,
      "NDims = 2\nDimSize = 1 1\nElementNumberOfChannels = 2\nElementType = MET_UCHAR\n"
      "ElementDataFile = LOCAL\naa"};
  const Geometry geometry{Affine::Scaling({0.5, 0.5, 2})};
  auto labels = Volume<uint8_t>::Zeros({{5, 4, 3, 1}}, geometry);
  auto image = Volume<uint16_t>::Zeros(labels.shape, geometry);
  for (int i = 0; i < labels.shape.Count(); ++i) {
    labels.voxels[i] = i / 7 % 3;
    image.voxels[i] = i * 999;
  }
  const Legend legend = {{1, {"left rib", Rgb{1, 2, 3}}}, {2, {"Hüfte"}}};
  for (const FileFormat format : {kNifti, kNiftiGz, kNrrd, kMetaImage, kTiff, kBigTiff, kOmeTiff,
                                  kTiffSlices, kPngSlices, kAmira, kSlicerSegmentation, kMrc}) {
    files.push_back(Written(format, labels.View(), legend));
    files.push_back(Written(format, image.View(), std::nullopt));
  }
  return files;
}

}  // namespace tomoseg

/// NrrdIO loses a few bytes when it rejects some headers.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:libITKNrrdIO"; }
