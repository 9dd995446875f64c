#include "server/worker/dicom_inputs.h"

#include <fmt/format.h>

#include <filesystem>

#include "base/error.h"
#include "engine/dicom/signature.h"
#include "engine/dicom/upload.h"
#include "server/jobs/dicom_study.h"

namespace tomoseg {
namespace {

// In the scratch folder.
constexpr const char* kSeries = "series";
constexpr const char* kGivenSeg = "given.dcm";

DicomUpload Upload(const Task& task, const std::string& role) {
  return {task.inputs.at(role), task.scratch.Path(""), {}, task.progress.Part(0, 0)};
}

DicomOptions OptionsOf(const Task& task) {
  const v1::DicomChoice& choice = task.spec.dicom();
  DicomOptions options{.series_uid = choice.series_uid(),
                       .fill_gaps = choice.fill_gaps(),
                       .segments = {choice.segments().begin(), choice.segments().end()}};
  if (choice.has_acquisition()) options.acquisition = choice.acquisition();
  return options;
}

std::unique_ptr<VolumeSource> Keep(Task& task, std::unique_ptr<SegVolume> volume) {
  for (const std::string& note : volume->notes()) task.Note(note);
  const std::filesystem::path link = task.scratch.Path(kGivenSeg);
  std::filesystem::remove(link);
  std::filesystem::create_symlink(std::filesystem::absolute(volume->path()), link);
  return volume;
}

}  // namespace

std::unique_ptr<VolumeSource> OpenDicomImage(Task& task) {
  const DicomUpload upload = Upload(task, "image");
  const DicomOptions options = OptionsOf(task);
  if (task.spec.has_convert() && upload.MeansSegmentation(options)) {
    return Keep(task, upload.OpenSegmentation(options));
  }
  std::unique_ptr<DicomVolume> volume = upload.Open(options, task.progress.Part(0, 0));
  if (task.spec.has_vertebrae() && volume->modality() != "CT") {
    throw Refusal(fmt::format("the series is {}, and vertebrae need CT", volume->modality()));
  }
  if (!options.segments.empty() && (task.spec.has_convert() || task.spec.has_vertebrae())) {
    throw Refusal(
        fmt::format("the series is {}, so --segments does not apply", volume->modality()));
  }
  for (const std::string& note : volume->notes()) task.Note(note);
  volume->source_slices().Save(task.scratch.Path(kSeries));
  return volume;
}

SourceSlices OpenReference(Task& task) {
  return Concerning("reference", [&] {
    SourceSlices series = Upload(task, "reference").Source(OptionsOf(task));
    series.Save(task.scratch.Path(kSeries));
    return series;
  });
}

std::unique_ptr<VolumeSource> OpenDicomLabels(Task& task, const std::string& role) {
  const std::optional<SourceSlices> series = SeriesOf(task);
  // The other choices are about the image.
  const DicomOptions options{.segments = OptionsOf(task).segments};
  return Keep(task, Upload(task, role).OpenSegmentation(options, series ? &*series : nullptr));
}

std::optional<v1::Study> StudyOfImage(const Task& task) {
  if (const auto series = SeriesOf(task)) {
    return StudyOf(dicom::DicomFile(series->first_file).dataset());
  }
  if (!task.inputs.contains("image")) return std::nullopt;
  for (const InputFile& file : task.inputs.at("image")) {
    if (dicom::SignatureOf(file.path) != dicom::Signature::kDicom) continue;
    v1::Study study = StudyOf(dicom::DicomFile(file.path).dataset());
    if (!study.uid().empty()) return study;
  }
  return std::nullopt;
}

std::optional<SourceSlices> SeriesOf(const Task& task) {
  const std::filesystem::path path = task.scratch.Path(kSeries);
  if (!std::filesystem::exists(path)) return std::nullopt;
  return SourceSlices::Load(path);
}

std::map<Label, Segment> GivenSegments(const Task& task) {
  const std::filesystem::path path = task.scratch.Path(kGivenSeg);
  if (!std::filesystem::exists(path)) return {};
  const dicom::SegFile file(path);
  std::map<Label, Segment> by_label;
  for (const auto& [number, segment] : file.segments()) by_label[segment.label] = segment;
  return by_label;
}

}  // namespace tomoseg
