#include "server/worker/dicom_outputs.h"

#include <fmt/format.h>

#include <functional>
#include <vector>

#include "base/error.h"
#include "engine/dicom/capture.h"
#include "engine/dicom/measurement_report.h"
#include "engine/dicom/seg_writer.h"
#include "engine/vertebra/picture.h"
#include "server/jobs/dicom_objects.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/segments.h"

namespace tomoseg {
namespace {

bool IsDicomFormat(const Task& task) { return task.spec.format() == v1::FORMAT_DICOM; }

Heading HeadingOf(const Task& task, std::string title) {
  return {std::move(title), ReplacedObjects(task.spec)};
}

/// Adds the output that `write` makes at the path it is given.
DicomObject AddObject(Task& task, const std::string& role,
                      const std::function<DicomObject(const std::filesystem::path&)>& write) {
  const std::filesystem::path path = task.scratch.Path(role + ".dcm");
  DicomObject object = write(path);
  task.outputs[role] = path;
  *task.report.add_dicom_objects() = ToMessage(object, role);
  return object;
}

/// The report's remarks, for a reader who has only the DICOM objects.
std::vector<std::string> Remarks(const v1::Report& report) {
  std::vector<std::string> remarks(report.warnings().begin(), report.warnings().end());
  remarks.insert(remarks.end(), report.notes().begin(), report.notes().end());
  return remarks;
}

void AddMeasurements(Task& task, const SourceSlices& series, const DicomObject& segmentation,
                     std::span<const Segment> segments) {
  MeasurementReport report{segmentation, {}, AlgorithmOf(task), Remarks(task.report)};
  for (size_t i = 0; const v1::VertebraFacts& vertebra : task.report.vertebrae()) {
    report.segments.push_back({segments[i++], vertebra.volume_mm3()});
    if (vertebra.has_marrow_hu()) report.segments.back().marrow_hu = vertebra.marrow_hu();
  }
  AddObject(task, "measurements", [&](const auto& path) {
    return WriteMeasurementReport(report, series, HeadingOf(task, "vertebrae, report"), path);
  });
}

void AddPicture(Task& task, const SourceSlices& series, const VolumeView& labels,
                GreyRange window) {
  const Heading heading = HeadingOf(task, "vertebrae, picture");
  PreviewCaption caption;
  std::vector<VertebraMark> marks;
  for (const v1::VertebraFacts& vertebra : task.report.vertebrae()) {
    const auto& at = vertebra.centroid_mm();
    const Segment segment = SegmentOf(vertebra);
    marks.push_back({segment.label, {at[0], at[1], at[2]}, segment.name});
    if (!vertebra.doubtful()) continue;
    caption.warnings.push_back(
        fmt::format("{}: {}", vertebra.name(), fmt::join(vertebra.doubts(), "; ")));
  }
  if (!heading.replaces.empty()) {
    caption.lines.push_back(fmt::format("This result {}.", heading.Replacement()));
  }
  caption.lines.emplace_back(marks.empty() ? "No vertebra was found."
                                           : "The views are curved to follow the spine.");
  caption.lines.emplace_back(kResearchOnly);
  const Picture picture =
      DrawSpine(*task.scratch.OpenVolume("image"), window, labels, marks, caption);
  AddObject(task, "picture", [&](const auto& path) {
    return WriteCapture(picture, series.first_file, heading, path);
  });
}

void AddObjects(Task& task, const SourceSlices& series, const std::string& role,
                const VolumeView& labels, GreyRange window) {
  CheckCanBeReferredTo(series);
  const v1::DicomResults& wanted = task.spec.dicom_results();
  const bool has_all = wanted.where_possible() && task.spec.has_vertebrae();
  if (IsDicomFormat(task) || wanted.where_possible()) {
    const std::vector<Segment> segments = SegmentsOf(task);
    const Heading heading = HeadingOf(task, task.spec.has_vertebrae() ? "vertebrae" : "labels");
    const DicomObject segmentation =
        AddObject(task, IsDicomFormat(task) ? role : "seg", [&](const auto& path) {
          return WriteSegmentation(labels, segments, AlgorithmOf(task), series, heading, path);
        });
    if (wanted.measurements() || has_all) AddMeasurements(task, series, segmentation, segments);
  }
  if (wanted.picture() || has_all) AddPicture(task, series, labels, window);
}

bool NeedsSeries(const Task& task) {
  return IsDicomFormat(task) || task.spec.dicom_results().picture();
}

}  // namespace

void CheckDicomResults(const Task& task, const std::string& role) {
  const v1::DicomResults& wanted = task.spec.dicom_results();
  if ((wanted.measurements() || wanted.picture()) && !task.spec.has_vertebrae()) {
    throw Refusal("only vertebrae have measurements and a picture in DICOM");
  }
  if (wanted.measurements() && !IsDicomFormat(task)) {
    throw Refusal("the measurements refer to a SEG: write the labels as .dcm");
  }
  HeadingOf(task, "").Check();
  if (!NeedsSeries(task)) return;
  Concerning(role, [&] {
    const std::optional<SourceSlices> series = SeriesOf(task);
    if (!series) throw Refusal("it is not a DICOM series, which a DICOM result has to refer to");
    CheckCanBeReferredTo(*series);
  });
}

bool HasDicomResults(const Task& task) {
  return NeedsSeries(task) || (task.spec.dicom_results().where_possible() && SeriesOf(task));
}

void EncodeDicomResults(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window) {
  if (!HasDicomResults(task)) return;
  try {
    AddObjects(task, SeriesOf(task).value(), role, labels, window);
  } catch (const Refusal& refusal) {
    if (NeedsSeries(task)) throw;
    task.Note(fmt::format("there is no SEG: {}", refusal.what()));
  }
}

}  // namespace tomoseg
