#include "server/worker/results.h"

#include <numeric>
#include <vector>

#include "server/worker/dicom_outputs.h"
#include "server/worker/label_writer.h"
#include "server/worker/preview.h"
#include "server/worker/surfaces.h"

namespace tomoseg {
namespace {

double Mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

}  // namespace

void DescribeLabels(Task& task, const std::map<Label, int64_t>& voxels_by_label,
                    const Geometry& geometry) {
  std::map<Label, std::vector<double>> estimates;
  for (const v1::LabelFacts& facts : task.report.labels()) {
    estimates[facts.label()].push_back(facts.estimated_dice());
  }
  task.report.clear_labels();
  std::vector<double> means;
  std::map<Label, const v1::LabelStyle*> styles;
  for (const v1::LabelStyle& style : task.report.legend()) styles[style.label()] = &style;
  for (const auto& [label, voxels] : voxels_by_label) {
    v1::LabelFacts& facts = *task.report.add_labels();
    facts.set_label(label);
    facts.set_voxels(voxels);
    if (const v1::LabelStyle* style = styles[label]) {
      if (!style->name().empty()) facts.set_name(style->name());
      if (!style->colour().empty()) facts.set_colour(style->colour());
    }
    if (geometry.known != Geometry::Known::kNothing) {
      facts.set_volume_mm3(voxels * geometry.VoxelVolumeMm3());
    }
    if (!estimates.contains(label)) continue;
    facts.set_estimated_dice(Mean(estimates[label]));
    means.push_back(facts.estimated_dice());
  }
  if (!means.empty()) task.report.set_estimated_dice(Mean(means));
}

LabelCensus WriteLabels(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window) {
  LabelCensus census = CountLabels(labels);
  DescribeLabels(task, census.by_label, labels.geometry);
  EncodeDicomResults(task, role, labels, window);
  SurfaceWriter surfaces(task, labels);
  surfaces.Write(labels, task.progress.Part(0, 0));
  surfaces.Finish();
  if (task.spec.format() == v1::FORMAT_DICOM) return census;
  const bool as_bytes = census.by_label.empty() || census.by_label.rbegin()->first <= UINT8_MAX;
  LabelWriter writer(task, role, task.AddOutput(role), labels, as_bytes);
  writer.Write(labels, task.progress);
  writer.Finish();
  return census;
}

void EncodeLabels(Task& task, std::optional<GreyRange> window) {
  const SavedVolume saved = task.scratch.OpenVolume("labels");
  const VolumeView& labels = *saved;
  const LabelCensus census = WriteLabels(task, "labels", labels, window.value_or(GreyRange()));
  if (task.spec.preview()) {
    const SavedVolume image = task.scratch.OpenVolume("image");
    if (!window) window = TypicalRange(*image);
    WritePreview(task, *image, *window, labels, census);
  }
}

}  // namespace tomoseg
