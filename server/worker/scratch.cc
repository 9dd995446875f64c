#include "server/worker/scratch.h"

namespace tomoseg {

void Scratch::SaveVolume(const std::string& name, const VolumeView& volume) const {
  Save<VolumeInfo>(name + ".info", volume);
  SaveArray(name, volume.bytes());
}

void Scratch::SaveVolume(const std::string& name, VolumeSource& source,
                         const std::function<void(int64_t, const VolumeView&)>& inspect) const {
  Save(name + ".info", source.info());
  const File file = File::Create(Path(name));
  ForEachSlab(source, [&](int64_t first_voxel, const VolumeView& slab) {
    inspect(first_voxel, slab);
    file.Append(slab.bytes());
  });
}

SavedVolume Scratch::OpenVolume(const std::string& name) const {
  return {Load<VolumeInfo>(name + ".info"), Path(name)};
}

}  // namespace tomoseg
