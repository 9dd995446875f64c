#include "server/worker/results.h"

#include <algorithm>
#include <vector>

#include "engine/io/png.h"
#include "engine/ops/preview.h"
#include "server/worker/dicom_inputs.h"
#include "server/worker/dicom_outputs.h"

namespace tomoseg {
namespace {

void WriteAsBytes(Task& task, const std::string& role, const VolumeView& labels) {
  constexpr int64_t kSlabVoxels = 1 << 20;
  VolumeWriter writer(task.AddOutput(role), task.format(),
                      {labels.shape, labels.geometry, VoxelType::kUint8});
  const std::span all(static_cast<const Label*>(labels.data), labels.shape.Count());
  std::vector<uint8_t> slab;
  for (int64_t first = 0; first < std::ssize(all); first += kSlabVoxels) {
    task.progress.Report(static_cast<double>(first) / all.size());
    const auto part = all.subspan(first, std::min(kSlabVoxels, std::ssize(all) - first));
    slab.assign(part.begin(), part.end());
    writer.Write(std::as_bytes(std::span(slab)));
  }
  writer.Finish();
}

}  // namespace

LabelCensus WriteLabels(Task& task, const std::string& role, const VolumeView& labels,
                        GreyRange window) {
  LabelCensus census = CountLabels(labels);
  const std::map<Label, Segment> given = GivenSegments(task);
  for (const auto& [label, voxels] : census.by_label) {
    v1::LabelFacts& facts = *task.report.add_labels();
    facts.set_label(label);
    facts.set_voxels(voxels);
    if (given.contains(label)) facts.set_name(given.at(label).name);
    if (labels.geometry.known != Geometry::Known::kNothing) {
      facts.set_volume_mm3(voxels * labels.geometry.VoxelVolumeMm3());
    }
  }
  EncodeDicomResults(task, role, labels, window);
  if (task.spec.format() == v1::FORMAT_DICOM) return census;
  if (census.by_label.empty() || census.by_label.rbegin()->first <= UINT8_MAX) {
    WriteAsBytes(task, role, labels);
  } else {
    task.WriteOutput(role, labels);
  }
  return census;
}

void EncodeLabels(Task& task, std::optional<GreyRange> window) {
  const SavedVolume saved = task.scratch.OpenVolume("labels");
  const VolumeView& labels = *saved;
  const LabelCensus census = WriteLabels(task, "labels", labels, window.value_or(GreyRange()));
  if (task.spec.preview()) {
    const SavedVolume image = task.scratch.OpenVolume("image");
    if (!window) window = TypicalRange(*image);
    WritePng(task.AddOutput("preview"), DrawPreview(*image, *window, labels, census));
  }
}

}  // namespace tomoseg
