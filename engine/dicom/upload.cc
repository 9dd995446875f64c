#include "engine/dicom/upload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <functional>
#include <set>
#include <string_view>

#include "base/error.h"
#include "engine/cpu/executor.h"
#include "engine/dicom/signature.h"

namespace tomoseg {
namespace {

using dicom::Instance;
using dicom::Series;

std::vector<Instance> ReadInstances(std::span<const UnpackedFile> files, const Progress& progress) {
  constexpr int64_t kFilesPerReport = 128;
  std::vector<Instance> instances(files.size());
  for (int64_t first = 0; first < std::ssize(files); first += kFilesPerReport) {
    progress.Report(static_cast<double>(first) / files.size());
    ParallelRanges(std::min(kFilesPerReport, std::ssize(files) - first),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t i = first + begin; i < first + end; ++i) {
                       instances[i] = dicom::ReadInstance(files[i]);
                     }
                   });
  }
  return instances;
}

/// What the names of one series' files have in common: all but their digits.
std::string NamePattern(std::string_view name) {
  std::string pattern;
  for (const unsigned char c : name) {
    if (!std::isdigit(c)) {
      pattern += static_cast<char>(std::tolower(c));
    } else if (!pattern.ends_with('0')) {
      pattern += '0';
    }
  }
  return pattern;
}

/// A slice that lost even its signature, as a failed copy leaves it, can be known only by its name.
/// Were it skipped, nothing would show that the first or last slice is missing.
void MarkEmptiedSlices(std::span<const UnpackedFile> files, std::span<Instance> instances) {
  std::set<std::string> slice_patterns;
  for (size_t i = 0; i < files.size(); ++i) {
    if (!instances[i].skip && !files[i].name.empty()) {
      slice_patterns.insert(NamePattern(files[i].name));
    }
  }
  for (size_t i = 0; i < files.size(); ++i) {
    if (instances[i].skip != SkipReason::kNotDicom) continue;
    const std::string pattern = NamePattern(files[i].name);
    const bool is_apple_litter =
        pattern.starts_with("._") || pattern.find("/._") != std::string::npos;
    if (slice_patterns.contains(pattern) ||
        (!is_apple_litter && (pattern.ends_with(".dcm") || pattern.ends_with(".ima")))) {
      instances[i].skip = SkipReason::kUnreadable;
      instances[i].fault = "a file is named like a slice but is empty or not DICOM: send it again";
    }
  }
}

std::string ListUids(std::span<const Series* const> series) {
  constexpr size_t kMostListed = 8;
  std::vector<std::string_view> uids;
  for (const Series* one : series.first(std::min(series.size(), kMostListed))) {
    const std::string_view uid = one->first->series_uid;
    uids.push_back(uid.empty() ? "one without a UID" : uid);
  }
  if (series.size() > kMostListed) uids.emplace_back("more that `tomoseg inspect` lists");
  return fmt::to_string(fmt::join(uids, ", "));
}

}  // namespace

bool LooksLikeDicom(std::span<const InputFile> files) {
  return std::ranges::any_of(files, [](const InputFile& file) {
    return dicom::SignatureOf(file.path) != dicom::Signature::kOther;
  });
}

DicomUpload::DicomUpload(std::span<const InputFile> files, std::filesystem::path scratch_folder,
                         const UploadLimits& limits, const Progress& progress)
    : scratch_folder_(std::move(scratch_folder)), limits_(limits) {
  const std::vector<UnpackedFile> unpacked =
      Unpack(files, scratch_folder_, limits_, progress.Part(0, 0.5));
  std::vector<Instance> instances = ReadInstances(unpacked, progress.Part(0.5, 1));
  MarkEmptiedSlices(unpacked, instances);
  catalogue_ = dicom::SortIntoSeries(std::move(instances));
}

std::vector<SeriesSummary> DicomUpload::series() const {
  std::vector<SeriesSummary> summaries;
  for (const Series& series : catalogue_.series) {
    try {
      summaries.push_back(Summarize(series, std::nullopt));
    } catch (const dicom::SeveralAcquisitions&) {
      for (const int acquisition : dicom::AcquisitionsOf(series.frames)) {
        summaries.push_back(Summarize(series, acquisition));
      }
    }
  }
  for (const Instance& file : catalogue_.segmentations) {
    summaries.push_back(SummarizeSegmentation(file));
  }
  return summaries;
}

std::unique_ptr<DicomVolume> DicomUpload::Open(const DicomOptions& options,
                                               const Progress& progress) const {
  auto [stack, grid] = Arrange(Choose(options), options);
  std::vector<std::string> notes;
  if (!skipped().empty()) notes.push_back("files skipped: " + Tally(skipped()));
  if (catalogue_.series.size() > 1) {
    notes.push_back(
        fmt::format("one of the upload's {} series was read", catalogue_.series.size()));
  }
  return std::make_unique<DicomVolume>(std::move(stack), std::move(grid), std::move(notes),
                                       scratch_folder_, progress);
}

SourceSlices DicomUpload::Source(const DicomOptions& options) const {
  const auto [stack, grid] = Arrange(Choose(options), options);
  return dicom::SourceSlicesOf(stack, grid);
}

const Series& DicomUpload::Choose(const DicomOptions& options) const {
  if (catalogue_.series.empty()) {
    if (!catalogue_.fault.empty()) throw Refusal(catalogue_.fault);
    throw Refusal(fmt::format("the upload holds no CT or MR volume; files skipped: {}",
                              skipped().empty() ? "none" : Tally(skipped())));
  }
  std::vector<const Series*> chosen;
  chosen.reserve(catalogue_.series.size());
  for (const Series& series : catalogue_.series) chosen.push_back(&series);
  // Narrows the choice, unless that would leave nothing.
  const auto keep = [&](const auto& suits) {
    if (std::ranges::none_of(chosen, suits)) return false;
    std::erase_if(chosen, std::not_fn(suits));
    return true;
  };

  if (!options.series_uid.empty() && !keep([&](const Series* series) {
        return series->first->series_uid == options.series_uid;
      })) {
    throw Refusal("--series matches none of the upload's series: " + ListUids(chosen));
  }
  // A faulty series stays in the running, so that another is never taken in its place.
  if (options.acquisition && !keep([&](const Series* series) {
        return !series->fault.empty() || !series->FramesOf(options.acquisition).empty();
      })) {
    throw Refusal(
        fmt::format("--acquisition {} matches no slice; `tomoseg inspect` lists the choices",
                    *options.acquisition));
  }
  if (!keep([](const Series* series) {
        return !series->fault.empty() || series->frames.size() > 1;
      })) {
    throw Refusal("the upload holds only single slices, which are no volume");
  }
  if (chosen.size() > 1) {
    throw Refusal(fmt::format("the upload holds {} series ({}): choose one with --series UID",
                              chosen.size(), ListUids(chosen)));
  }
  return *chosen.front();
}

std::pair<dicom::Stack, dicom::Grid> DicomUpload::Arrange(const Series& series,
                                                          const DicomOptions& options) const {
  if (!catalogue_.fault.empty()) throw Refusal(catalogue_.fault);
  if (!series.fault.empty()) throw Refusal(series.fault);
  dicom::Stack stack = dicom::StackFrames(series.FramesOf(options.acquisition));
  dicom::Grid grid = dicom::FitGrid(stack, options.fill_gaps,
                                    limits_.expanded_bytes / BytesPer(VoxelType::kInt16));
  return {std::move(stack), std::move(grid)};
}

SeriesSummary DicomUpload::Summarize(const Series& series, std::optional<int> acquisition) const {
  const Instance& first = *series.first;
  SeriesSummary summary{first.series_uid, acquisition, first.modality, first.description,
                        std::ssize(series.FramesOf(acquisition))};
  try {
    const dicom::Grid grid = Arrange(series, {.acquisition = acquisition}).second;
    summary.SetGrid({grid.shape, grid.geometry});
  } catch (const dicom::SeveralAcquisitions&) {
    throw;
  } catch (const Refusal& refusal) {
    summary.shape.size = {first.format.columns, first.format.rows, summary.frames, 1};
    summary.unusable = refusal.what();
  }
  return summary;
}

}  // namespace tomoseg
