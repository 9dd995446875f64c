#include "client/cli/summary.h"

#include <fmt/format.h>

#include <algorithm>

namespace tomoseg {
namespace {

/// Text from a file must not steer the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

std::string Describe(const v1::VolumeFacts& volume) {
  std::string text = fmt::format("{:.0f} voxels", fmt::join(volume.size(), "x"));
  if (!volume.spacing_mm().empty()) {
    text += fmt::format(" of {:.4g} mm", fmt::join(volume.spacing_mm(), " x "));
  }
  return volume.voxel_type().empty() ? text : text + ", " + volume.voxel_type();
}

}  // namespace

void PrintContents(const v1::Report& report, std::span<const LocalInput> files) {
  if (report.has_image()) {
    fmt::print("{}{}\n", Describe(report.image()),
               report.image().spacing_mm().empty() ? ", spacing unknown" : "");
  } else if (report.series().empty()) {
    fmt::print("no CT or MR series\n");
  }
  for (const v1::SeriesFacts& series : report.series()) {
    fmt::print(
        "series {}{}\n  {} \"{}\": {} frames, {}\n",
        series.uid().empty() ? "without a UID" : Printable(series.uid()),
        series.has_acquisition() ? fmt::format(", acquisition {}", series.acquisition()) : "",
        series.modality(), Printable(series.description()), series.frames(),
        Describe(series.volume()));
    if (!series.unusable().empty()) fmt::print("  unusable: {}\n", series.unusable());
  }
  for (const v1::SkippedFile& file : report.skipped()) {
    if (file.input() >= files.size()) continue;
    fmt::print("skipped {}{}: {}\n", Printable(files[file.input()].path),
               file.has_zip_entry() ? fmt::format(", entry {}", file.zip_entry()) : "",
               file.reason());
  }
}

void PrintNotes(const v1::Report& report) {
  for (const v1::VertebraFacts& vertebra : report.vertebrae()) {
    if (!vertebra.doubtful()) continue;
    fmt::print(stderr, "check {}: {}\n", vertebra.name(), fmt::join(vertebra.doubts(), "; "));
  }
  for (const std::string& note : report.notes()) fmt::print(stderr, "note: {}\n", note);
}

}  // namespace tomoseg
