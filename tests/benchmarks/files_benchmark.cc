// For files.py: times reading a volume into memory, or writing it from there.
//
//   files_benchmark IN
//   files_benchmark IN FORMAT OUT [labels]
//
// IN may be a folder, and FORMAT is a number of FileFormat. Prints seconds of the clock and of the
// processors.

#include <fmt/format.h>

#include <chrono>
#include <ctime>
#include <string>
#include <vector>

#include "engine/io/volume_file.h"

namespace tomoseg {
namespace {

template <typename Work>
std::string Timed(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t ticks = std::clock();
  work();
  return fmt::format(
      "{} {}", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
      static_cast<double>(std::clock() - ticks) / CLOCKS_PER_SEC);
}

std::vector<InputFile> FilesOf(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return {{"", path}};
  std::vector<InputFile> files;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(path)) {
    files.push_back({file.filename(), file});
  }
  return files;
}

void Run(const std::vector<std::string>& arguments) {
  VolumeInfo info;
  HostBuffer<std::byte> voxels;
  std::string times = Timed([&] {
    const std::unique_ptr<VolumeSource> source = OpenVolume(FilesOf(arguments.at(0)));
    info = source->info();
    voxels = HostBuffer<std::byte>(info.Bytes());
    source->Read(voxels);
  });
  if (arguments.size() > 1) {
    times = Timed([&] {
      VolumeWriter writer(arguments.at(2), static_cast<FileFormat>(std::stoi(arguments[1])), info,
                          arguments.size() > 3 ? std::optional(Legend()) : std::nullopt);
      writer.Write(voxels);
      writer.Finish();
    });
  }
  fmt::print("{}\n", times);
}

}  // namespace
}  // namespace tomoseg

int main(int argc, char** argv) try {
  tomoseg::Run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
