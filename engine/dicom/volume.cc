#include "engine/dicom/volume.h"

#include <algorithm>
#include <stdexcept>

#include "base/sha256.h"

namespace tomoseg {
namespace {

using dicom::Instance;

void NoteHeaders(std::span<const dicom::FrameRef> frames, std::vector<std::string>& notes) {
  const Instance& first = *frames.front().instance;
  const auto note_if_any = [&](const auto& holds, const char* note) {
    if (std::ranges::any_of(frames, [&](const auto& frame) { return holds(*frame.instance); })) {
      notes.emplace_back(note);
    }
  };
  note_if_any([](const Instance& file) { return file.may_be_lossy; },
              "lossy compression may have changed the scanner's values");
  note_if_any([](const Instance& file) { return file.is_monochrome1; },
              "MONOCHROME1 asks for an inverted display; the values are not inverted");
  note_if_any([](const Instance& file) { return file.modality == "CT" && !file.is_in_hounsfield; },
              "the series does not state that its values are Hounsfield units");
  note_if_any([](const Instance& file) { return file.padding.lowest <= file.padding.highest; },
              "pixels that the series declares to be padding are read as background");
  note_if_any(
      [&](const Instance& file) {
        return file.frame_of_reference_uid != first.frame_of_reference_uid;
      },
      "the slices differ in FrameOfReferenceUID and were taken to share the first");
  note_if_any(
      [](const Instance& file) { return file.sop_instance_uid.empty() || file.series_uid.empty(); },
      "the slices lack UIDs, so no other DICOM object can refer to them");
}

}  // namespace

DicomVolume::DicomVolume(dicom::Stack stack, dicom::Grid grid, std::vector<std::string> notes,
                         const std::filesystem::path& scratch_folder, const Progress& progress)
    : stack_(std::move(stack)),
      grid_(std::move(grid)),
      info_{grid_.shape, grid_.geometry, VoxelType::kInt16},
      notes_(std::move(notes)) {
  notes_.insert(notes_.end(), stack_.notes.begin(), stack_.notes.end());
  notes_.insert(notes_.end(), grid_.notes.begin(), grid_.notes.end());
  NoteHeaders(stack_.frames, notes_);
  Rewind();
  if (std::ranges::all_of(stack_.frames, dicom::AlwaysFitsInt16)) return;
  if (TrySpooling(scratch_folder, progress)) {
    resampler_.reset();
  } else {
    info_.type = VoxelType::kFloat32;
    Rewind();
  }
}

void DicomVolume::Read(std::span<std::byte> slab) {
  if (!spool_) {
    resampler_->Read(info_.type, slab);
    return;
  }
  if (spool_->ReadAt(spool_offset_, slab) != slab.size()) {
    throw std::invalid_argument("a slab reaches past the end of the volume");
  }
  spool_offset_ += std::ssize(slab);
}

void DicomVolume::Rewind() {
  constexpr float kAirHu = -1024;
  resampler_.emplace(stack_, grid_, modality() == "CT" ? kAirHu : 0);
}

bool DicomVolume::TrySpooling(const std::filesystem::path& scratch_folder,
                              const Progress& progress) {
  std::filesystem::create_directories(scratch_folder);
  const std::filesystem::path path = scratch_folder / RandomId();
  File spool = File::Create(path);
  std::filesystem::remove(path);

  constexpr int64_t kPlanesPerSlab = 8;
  const int64_t slab_bytes = kPlanesPerSlab * info_.shape.Stride(2) * BytesPer(info_.type);
  HostBuffer<std::byte> buffer(std::min(slab_bytes, info_.Bytes()));
  for (int64_t done = 0; done < info_.Bytes(); done += slab_bytes) {
    progress.Report(static_cast<double>(done) / info_.Bytes());
    const std::span slab(buffer.data(), std::min(slab_bytes, info_.Bytes() - done));
    resampler_->Read(info_.type, slab);
    if (!resampler_->frames_fit_int16()) return false;
    spool.Append(slab);
  }
  spool_ = std::move(spool);
  return true;
}

}  // namespace tomoseg
