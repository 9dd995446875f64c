#include "base/error.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/mrc.h"
#include "engine/io/stored_volume.h"

namespace tomoseg {
namespace mrc {
namespace {

/// Sets the cell to `affine`, in angstroms. False if no cell has those edges, for a cell is never
/// turned or mirrored.
bool SetCell(const Affine& affine, const Shape& shape, MrcHeader& h) {
  h.axes = kPlainAxes;
  do {
    std::array<Vec3, 3> edges;
    for (int axis = 0; axis < 3; ++axis) {
      const int edge = h.axes[axis] - 1;
      edges[edge] = affine.steps[axis] * (1 / Norm(affine.steps[axis]));
      h.samples[edge] = shape[axis];
      h.cell_angstrom[edge] = shape[axis] * Norm(affine.steps[axis]);
    }
    for (int i = 0; i < 3; ++i) {
      h.angles_degrees[i] = std::acos(Dot(edges[(i + 1) % 3], edges[(i + 2) % 3])) / kDegree;
      h.origin_angstrom[i] = affine.origin[i];
    }
    if (std::ranges::equal(edges, CellEdges(h.angles_degrees),
                           [](Vec3 a, Vec3 b) { return Norm(a - b) < 1e-5; })) {
      // A stack of volumes must run along the cell's third edge.
      return shape[kTimeAxis] == 1 || h.axes[2] == 3;
    }
  } while (std::ranges::next_permutation(h.axes).found);
  return false;
}

/// Without the statistics. Adds to `notes` what it cannot hold.
MrcHeader HeaderOf(const VolumeInfo& info, std::vector<std::string>& notes) {
  const Shape& shape = info.shape;
  if (std::max({shape[0], shape[1], shape[2] * shape[3]}) > INT32_MAX) {
    throw Refusal("MRC holds at most 2,147,483,647 voxels along an axis: write NRRD");
  }
  MrcHeader h{};
  std::ranges::copy(std::array{shape[0], shape[1], shape[2] * shape[3]}, h.size.begin());
  h.mode = info.type == VoxelType::kInt8     ? kBytes
           : info.type == VoxelType::kInt16  ? kShorts
           : info.type == VoxelType::kUint16 ? kUnsignedShorts
                                             : kFloats;
  if (!SetCell(Scaled(info.geometry.to_patient, 1 / kAngstromMm), shape, h)) {
    SetCell(Affine::Scaling(SpacingsMm(info.geometry) * (1 / kAngstromMm)), shape, h);
    NoteLostPlacement(info.geometry, notes);
  }
  if (info.geometry.known == Geometry::Known::kNothing) h.cell_angstrom = {};
  if (shape[kTimeAxis] > 1 && info.geometry.time_step_s > 0) {
    notes.emplace_back("MRC cannot hold the time step");
  }
  h.space_group = shape[kTimeAxis] > 1 ? kStackOfVolumes : DeclaredAxes(info) > 2 ? 1 : 0;
  h.version = 20141;
  h.magic = {'M', 'A', 'P', ' '};
  h.machine = {0x44, 0x44, 0, 0};
  return h;
}

/// The statistics that viewers set their contrast by.
class Statistics {
 public:
  template <typename T>
  void Add(std::span<const T> voxels) {
    // Sums in separate lanes need no reordering to become vector instructions.
    constexpr size_t kLanes = 8;
    if (count_ == 0) shift_ = voxels[0];
    std::array<double, kLanes> sums{};
    std::array<double, kLanes> squares{};
    std::array<T, kLanes> lows;
    lows.fill(voxels[0]);
    std::array<T, kLanes> highs = lows;
    const auto add = [&](size_t lane, T value) {
      const double shifted = value - shift_;
      sums[lane] += shifted;
      squares[lane] += shifted * shifted;
      lows[lane] = std::min(lows[lane], value);
      highs[lane] = std::max(highs[lane], value);
    };
    size_t at = 0;
    for (; at + kLanes <= voxels.size(); at += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) add(lane, voxels[at + lane]);
    }
    for (; at < voxels.size(); ++at) add(0, voxels[at]);
    for (size_t lane = 0; lane < kLanes; ++lane) {
      sum_ += sums[lane];
      squares_ += squares[lane];
      min_ = std::min<float>(min_, lows[lane]);
      max_ = std::max<float>(max_, highs[lane]);
    }
    count_ += voxels.size();
  }

  void CopyTo(MrcHeader& h) const {
    const double mean = sum_ / count_;
    h.min = min_;
    h.max = max_;
    h.mean = shift_ + mean;
    h.rms = std::sqrt(std::max(squares_ / count_ - mean * mean, 0.0));
  }

 private:
  int64_t count_ = 0;
  double shift_ = 0, sum_ = 0, squares_ = 0;
  float min_ = INFINITY, max_ = -INFINITY;
};

/// The legend is the extended header, which every reader knows how to pass over.
std::string ExtensionOf(const Content& content) {
  std::string text =
      content.labels && !content.labels->empty() ? EncodeLegend(*content.labels) : "";
  text.resize((text.size() + 15) / 16 * 16);
  return text;
}

class MrcWriter final : public StoredWriter {
 public:
  MrcWriter(const std::filesystem::path& path, const Content& content)
      : StoredWriter(path, std::string(sizeof(MrcHeader), '\0') + ExtensionOf(content),
                     Compression::kNone),
        type_(content.info.type) {
    std::vector<std::string> notes;
    header_ = HeaderOf(content.info, notes);
    header_.extension_bytes = file().Size() - sizeof(MrcHeader);
    if (header_.extension_bytes > 0) header_.extension_type = {'M', 'R', 'C', 'O'};
  }

  void Write(std::span<const std::byte> planes) override {
    VisitVoxelType(type_, [&]<typename T>(T) {
      statistics_.Add(
          std::span(reinterpret_cast<const T*>(planes.data()), planes.size() / sizeof(T)));
    });
    StoredWriter::Write(planes);
  }

  void Finish() override {
    statistics_.CopyTo(header_);
    file().WriteAt(0, std::as_bytes(std::span(&header_, 1)));
  }

 private:
  VoxelType type_;
  MrcHeader header_;
  Statistics statistics_;
};

Fit FitMrc(const Content& content) {
  Fit fit{content.info.type};
  HeaderOf(content.info, fit.notes);
  if (fit.type == VoxelType::kUint8) fit.type = VoxelType::kUint16;
  if (BytesPer(fit.type) > 2) fit.type = VoxelType::kFloat32;
  return fit;
}

}  // namespace
}  // namespace mrc

const Writer kMrcWriter = {mrc::FitMrc, Create<mrc::MrcWriter>};

}  // namespace tomoseg
