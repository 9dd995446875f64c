#include "base/error.h"
#include "engine/dicom/upload.h"
#include "server/jobs/readings.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/legend.h"

namespace tomoseg {
namespace {

void ListSeries(Task& task) {
  const DicomUpload upload(task.inputs.at("image"), task.scratch.Path(""), {}, task.progress);
  for (const SeriesSummary& series : upload.series()) {
    v1::SeriesFacts& facts = *task.report.add_series();
    facts.set_uid(series.uid);
    if (series.acquisition) facts.set_acquisition(*series.acquisition);
    facts.set_modality(series.modality);
    facts.set_description(series.description);
    facts.set_frames(series.frames);
    facts.set_unusable(series.unusable);
    const auto known =
        series.unusable.empty() ? Geometry::Known::kSpacing : Geometry::Known::kNothing;
    Describe({series.shape, {Affine::Scaling(series.spacing_mm), known}}, *facts.mutable_volume());
    facts.mutable_volume()->clear_placement();
    facts.mutable_volume()->clear_voxel_type();  // Only decoding tells.
    for (const auto& [number, segment] : series.segments) {
      v1::SegmentFacts& segment_facts = *facts.add_segments();
      segment_facts.set_number(number);
      segment_facts.set_label(segment.label);
      segment_facts.set_name(segment.name);
    }
  }
  for (const SkippedFile& file : upload.skipped()) {
    if (file.reason == SkipReason::kSegmentation) continue;  // It is listed above.
    v1::SkippedFile& skipped = *task.report.add_skipped();
    skipped.set_input(file.origin.file);
    if (file.origin.zip_entry) skipped.set_zip_entry(*file.origin.zip_entry);
    skipped.set_reason(std::string(Describe(file.reason)));
  }
}

}  // namespace

void Inspect(Task& task) {
  Concerning("image", [&] {
    if (IsDicom(task, "image")) return ListSeries(task);
    std::unique_ptr<VolumeSource> source = OpenImage(task);
    KeepLegend(task, source->legend(), ReadingOf(task.spec, "image"));
    // Reads it all, so that a damaged file is not described as a sound one.
    const int channels = ChannelsInUse(task, *source);
    for (int channel = 0; channel < channels; ++channel) {
      if (channels > 1) source = OpenChannel(task, channel);
      ForEachSlab(*source, [&](int64_t first_voxel, const VolumeView& /*slab*/) {
        ShareOf(task.progress, channel, channels)
            .Report(static_cast<double>(first_voxel) / source->info().shape.Count());
      });
      AddNotes(task, *source);
    }
  });
}

}  // namespace tomoseg
