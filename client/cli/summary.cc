#include "client/cli/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

namespace tomoseg {
namespace {

std::string Describe(const v1::VolumeFacts& volume) {
  std::string text = fmt::format("{:.0f} voxels", fmt::join(volume.size(), "x"));
  if (!volume.spacing_mm().empty()) {
    text += fmt::format(" of {:.4g} mm", fmt::join(volume.spacing_mm(), " x "));
  }
  if (volume.has_channels()) text += fmt::format(", {} channels", volume.channels());
  return volume.voxel_type().empty() ? text : text + ", " + volume.voxel_type();
}

void PrintCorrection(const v1::CorrectionFacts& facts) {
  if (!facts.used_cache()) return;  // A note says so.
  fmt::print(stderr,
             "seeds: {:.0f} added, {:.0f} relabelled, {:.0f} erased; {:.0f}% was recomputed\n",
             facts.seeds_added(), facts.seeds_relabelled(), facts.seeds_erased(),
             100 * facts.recomputed_share());
}

void PrintEstimates(const v1::Report& report) {
  constexpr size_t kMostShown = 8;
  if (!report.has_estimated_dice()) return;
  std::multimap<double, std::string> labels;
  for (const v1::LabelFacts& label : report.labels()) {
    if (!label.has_estimated_dice()) continue;
    labels.emplace(label.estimated_dice(), label.has_name()
                                               ? Printable(label.name())
                                               : fmt::format("label {}", label.label()));
  }
  std::vector<std::string> lowest;
  for (const auto& [dice, label] : labels) {
    if (lowest.size() < kMostShown) lowest.push_back(fmt::format("{} {:.2f}", label, dice));
  }
  fmt::print(stderr, "estimated Dice: {:.2f} ({}{})\n", report.estimated_dice(),
             labels.size() > kMostShown ? "the lowest: " : "", fmt::join(lowest, ", "));
}

void PrintSuggestions(const v1::Report& report) {
  std::vector<std::string> slices;
  for (const v1::SuggestedSlice& slice : report.suggested_slices()) {
    slices.push_back(fmt::format("{}:{}", slice.axis(), slice.index()));
    if (slice.has_time_point()) slices.back() += fmt::format("@{}", slice.time_point());
  }
  if (!slices.empty()) fmt::print(stderr, "worth labelling next: {}\n", fmt::join(slices, ", "));
}

}  // namespace

std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

void PrintContents(const v1::Report& report, std::span<const LocalInput> files) {
  if (report.has_image()) {
    fmt::print("{}{}\n", Describe(report.image()),
               report.image().spacing_mm().empty() ? ", spacing unknown" : "");
  } else if (report.series().empty()) {
    fmt::print("no CT or MR series\n");
  }
  for (const v1::LabelStyle& style : report.legend()) {
    fmt::print("  label {}: {}{}\n", style.label(), Printable(style.name()),
               style.colour().empty() ? "" : " (" + style.colour() + ")");
  }
  for (const v1::SeriesFacts& series : report.series()) {
    fmt::print(
        "series {}{}\n  {} \"{}\": {} frames, {}\n",
        series.uid().empty() ? "without a UID" : Printable(series.uid()),
        series.has_acquisition() ? fmt::format(", acquisition {}", series.acquisition()) : "",
        series.modality(), Printable(series.description()), series.frames(),
        Describe(series.volume()));
    for (const v1::SegmentFacts& segment : series.segments()) {
      fmt::print("  segment {} (label {}): {}\n", segment.number(), segment.label(),
                 Printable(segment.name()));
    }
    if (!series.unusable().empty()) fmt::print("  unusable: {}\n", series.unusable());
  }
  for (const v1::SkippedFile& file : report.skipped()) {
    if (file.input() >= files.size()) continue;
    fmt::print("skipped {}{}: {}\n", Printable(files[file.input()].path),
               file.has_zip_entry() ? fmt::format(", entry {}", file.zip_entry()) : "",
               file.reason());
  }
}

void PrintSummary(const v1::Job& job) {
  const v1::Report& report = job.report();
  for (const v1::VertebraFacts& vertebra : report.vertebrae()) {
    if (!vertebra.doubtful()) continue;
    fmt::print(stderr, "check {}: {}\n", vertebra.name(), fmt::join(vertebra.doubts(), "; "));
  }
  for (const std::string& note : report.notes()) fmt::print(stderr, "note: {}\n", Printable(note));
  for (const std::string& warning : report.warnings())
    fmt::print(stderr, "warning: {}\n", Printable(warning));
  for (const auto& [role, array] :
       std::map<std::string, v1::VolumeFacts>(report.arrays().begin(), report.arrays().end())) {
    fmt::print(stderr, "raw {}: {}\n", role, Describe(array));
  }
  PrintCorrection(report.correction());
  PrintEstimates(report);
  PrintSuggestions(report);
  if (job.kind() == "seeded" || job.kind() == "correct") {
    fmt::print(stderr, "after editing the seeds: tomoseg correct {} SEEDS -o OUT\n", job.id());
  }
}

}  // namespace tomoseg
