#include "engine/methods/vertebrae.h"

#include <fmt/format.h>

#include <algorithm>

namespace tomoseg {
namespace {

/// Keeps the boxes' labels, and adds to `notes`.
Spine Carve(Engine& engine, const VolumeView& ct, std::span<const VertebraBox> boxes,
            std::vector<std::string> notes, const Progress& progress) {
  Spine spine{engine.Carve(ct, boxes, progress.Part(0, 0.9)), {}, std::move(notes)};
  spine.vertebrae = MeasureVertebrae(ct, spine.labels, progress.Part(0.9, 1));
  for (Vertebra& vertebra : spine.vertebrae) vertebra.name = LevelName(vertebra.label);
  for (const VertebraBox& box : boxes) {
    if (std::ranges::count(spine.vertebrae, box.label, &Vertebra::label) > 0) continue;
    const Vec3 at = box.Centre();
    spine.notes.push_back(
        fmt::format("The box at ({:.0f}, {:.0f}, {:.0f}) mm holds no bone.", at.x, at.y, at.z));
  }
  return spine;
}

}  // namespace

Spine SegmentVertebrae(Engine& engine, const VolumeView& ct, const VertebraRequest& request,
                       const Progress& progress) {
  if (!request.boxes.empty()) {
    Spine spine = Carve(engine, ct, request.boxes, {}, progress);
    const auto is_unnamed = [](const VertebraBox& box) { return box.label >= kFirstUnnamed; };
    if (std::ranges::all_of(request.boxes, is_unnamed)) NameVertebrae(ct, request.levels, spine);
    return spine;
  }

  const double network_share = request.carve ? 0.8 : 1;
  Spine found =
      SegmentSpine(*engine.MakeNetwork(), ct, request.levels, progress.Part(0, network_share));
  if (!request.carve || found.vertebrae.empty()) return found;
  found.labels = {};
  std::vector<VertebraBox> boxes;
  boxes.reserve(found.vertebrae.size());
  for (const Vertebra& vertebra : found.vertebrae)
    boxes.push_back({vertebra.box_mm, vertebra.label});
  return Carve(engine, ct, boxes, std::move(found.notes), progress.Part(network_share, 1));
}

}  // namespace tomoseg
