#include "engine/methods/vertebrae.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "engine/ops/caption.h"
#include "server/worker/inputs.h"
#include "server/worker/kinds.h"
#include "server/worker/legend.h"
#include "server/worker/results.h"

namespace tomoseg {
namespace {

using Numbers = google::protobuf::RepeatedField<double>;

/// Bounds the network on a GPU, and carving in the network's boxes on any device.
constexpr int64_t kWorkingBytes = int64_t{1} << 30;

std::optional<int> ToLevel(const std::string& name) {
  if (name.empty()) return std::nullopt;
  const std::optional<int> level = ParseLevel(name);
  if (!level) throw Refusal("a level must be one of C1-C7, T1-T12 and L1-L6");
  return level;
}

Vec3 ToVector(const Numbers& numbers, const char* field) {
  if (numbers.size() != 3 || !std::isfinite(numbers[0] + numbers[1] + numbers[2])) {
    throw Refusal(fmt::format("a box's {} must be three numbers", field));
  }
  return {numbers[0], numbers[1], numbers[2]};
}

void Assign(Numbers* numbers, Vec3 vector) {
  for (int axis = 0; axis < 3; ++axis) numbers->Add(vector[axis]);
}

VertebraBox ToBox(const v1::Box& box) {
  Affine cube;
  if (box.x_axis_size() + box.y_axis_size() + box.z_axis_size() > 0) {
    cube.steps = {ToVector(box.x_axis(), "x_axis"), ToVector(box.y_axis(), "y_axis"),
                  ToVector(box.z_axis(), "z_axis")};
  }
  const Vec3 size_mm = ToVector(box.size_mm(), "size_mm");
  for (int axis = 0; axis < 3; ++axis) {
    cube.steps[axis] = cube.steps[axis] * (size_mm[axis] / Norm(cube.steps[axis]));
  }
  cube.origin = ToVector(box.centre_mm(), "centre_mm") - cube.Direction({0.5, 0.5, 0.5});
  return {cube, static_cast<Label>(ToLevel(box.level()).value_or(0))};
}

void Describe(const Affine& cube, v1::Box& box) {
  Assign(box.mutable_centre_mm(), cube({0.5, 0.5, 0.5}));
  const std::array axes = {box.mutable_x_axis(), box.mutable_y_axis(), box.mutable_z_axis()};
  for (int axis = 0; axis < 3; ++axis) {
    box.add_size_mm(Norm(cube.steps[axis]));
    Assign(axes[axis], cube.steps[axis] * (1 / Norm(cube.steps[axis])));
  }
}

void Describe(const Vertebra& vertebra, v1::VertebraFacts& facts) {
  facts.set_label(vertebra.label);
  facts.set_name(vertebra.name);
  Assign(facts.mutable_centroid_mm(), vertebra.centroid_mm);
  facts.set_volume_mm3(vertebra.volume_mm3);
  if (vertebra.marrow_hu) facts.set_marrow_hu(*vertebra.marrow_hu);
  facts.set_cut_by_scan(vertebra.cut_by_scan);
  facts.set_doubtful(!vertebra.doubts.empty());
  for (const Doubt doubt : vertebra.doubts) facts.add_doubts(std::string(tomoseg::Describe(doubt)));
  Describe(vertebra.box_mm, *facts.mutable_box());
}

VertebraRequest ToRequest(const v1::VertebraeSpec& spec) {
  VertebraRequest request{
      .carve = spec.method() == v1::VertebraeSpec::METHOD_CARVING || !spec.boxes().empty(),
      .levels = {ToLevel(spec.top_level()), ToLevel(spec.bottom_level())}};
  CheckOptions(request.levels);
  Concerning("boxes", [&] {
    for (const v1::Box& box : spec.boxes()) request.boxes.push_back(ToBox(box));
  });
  std::ranges::stable_sort(request.boxes, {},
                           [](const VertebraBox& box) { return -box.Centre().z; });
  Label next_unnamed = kFirstUnnamed;
  for (VertebraBox& box : request.boxes) {
    if (box.label == 0) {
      box.label = next_unnamed++;
    } else if (request.levels.top_level || request.levels.bottom_level) {
      throw Refusal("give levels either in the boxes or by --top-level and --bottom-level");
    }
  }
  return request;
}

MemoryNeed NeedOf(const VertebraRequest& request, const VolumeInfo& ct) {
  const int64_t scan_and_labels = ct.Bytes() + ct.shape.Count() * int64_t{sizeof(Label)};
  if (!request.boxes.empty()) {
    const int64_t carving =
        Concerning("boxes", [&] { return CarvingMemoryBytes(ct, request.boxes); });
    return {carving, scan_and_labels, carving};
  }
  const int64_t network = ct.Bytes() + SpineMemoryBytes(ct);
  const int64_t carving = request.carve ? scan_and_labels + kWorkingBytes : 0;
  return {std::max(network, carving), network, std::max(kWorkingBytes, carving)};
}

Lane Decode(Task& task) {
  const VertebraRequest request = ToRequest(task.spec.vertebrae());
  task.report.mutable_parameters()->set_method(request.carve ? "carving" : "network");
  if (request.boxes.empty() && task.spec.device() == v1::DEVICE_AUTO &&
      task.capacity.gpu_bytes > 0 && !CudaNetworkIsAvailable()) {
    task.Note("cuDNN is not installed, so the network ran on the CPU");
    task.capacity.gpu_bytes = 0;
  }
  const auto source = OpenImage(task);
  const Lane lane = task.Route(NeedOf(request, source->info()));
  const SavedVolume ct = DecodeImage(task, *source, task.progress);
  Concerning("image", [&] { CheckIsCt(*ct); });
  return lane;
}

void Segment(Task& task, Engine& engine) {
  const SavedVolume ct = task.scratch.OpenVolume("image");
  const VertebraRequest request = ToRequest(task.spec.vertebrae());
  const Spine spine =
      TimeEngine(task, [&] { return SegmentVertebrae(engine, *ct, request, task.progress); });
  for (const Vertebra& vertebra : spine.vertebrae) Describe(vertebra, *task.report.add_vertebrae());
  for (const std::string& note : spine.notes) task.Note(note);
  task.scratch.SaveVolume("labels", spine.labels.View());
}

void Encode(Task& task) {
  Legend legend;
  for (const v1::VertebraFacts& vertebra : task.report.vertebrae()) {
    legend[vertebra.label()] = {vertebra.name(), LabelColour(vertebra.label())};
  }
  KeepLegend(task, std::move(legend));
  // Bone, and the tissue around it.
  constexpr GreyRange kBoneWindowHu = {-300, 1000};
  EncodeLabels(task, kBoneWindowHu);
}

}  // namespace

const Segmentation kVertebrae = {Decode, Segment, Encode};

}  // namespace tomoseg
