#include "base/error.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"

namespace tomoseg {

void Convert(Task& task) {
  const std::unique_ptr<VolumeSource> source = OpenImage(task);
  const VolumeInfo& info = source->info();
  Concerning("image", [&] {
    VolumeWriter writer(task.AddOutput("image"), task.format(), info);
    ForEachSlab(*source, [&](int64_t first_voxel, const VolumeView& slab) {
      task.progress.Report(static_cast<double>(first_voxel) / info.shape.Count());
      writer.Write(slab.bytes());
    });
    writer.Finish();
  });
}

}  // namespace tomoseg
