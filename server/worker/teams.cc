#include "server/worker/teams.h"

#include <fmt/format.h>

#include <algorithm>

#include "server/store/disk.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

fs::path FolderOf(const Lease& lease, const Invitation& invitation) {
  return lease.scratch / invitation.id;
}

/// A finished piece's file has this name, with its worker as the extension.
std::string StemOf(const Pieces& pieces, int piece) {
  return fmt::format("{:x}-{}", pieces.fingerprint, piece);
}

File Write(const Pieces& pieces, int piece, const fs::path& path, const Progress& progress) {
  File file = File::Create(path);
  pieces.send(piece, [&](std::span<const std::byte> bytes) { file.Append(bytes); }, progress);
  return file;
}

}  // namespace

LeadingTeam::LeadingTeam(Invitations& invitations, Invitation invitation, Lease& lease)
    : invitations_(invitations),
      invitation_(std::move(invitation)),
      lease_(lease),
      folder_(FolderOf(lease, invitation_)) {
  fs::create_directory(folder_);
}

LeadingTeam::~LeadingTeam() {
  received_.clear();
  std::error_code in_use;
  fs::remove_all(folder_, in_use);
}

void LeadingTeam::Share(const Pieces& pieces, const Progress& progress) {
  std::set<int> missing;
  for (int piece = 0; piece < pieces.count; ++piece) missing.insert(piece);
  const bool has_helpers = !std::exchange(has_shared_, true);
  while (!missing.empty()) {
    const int taken = invitations_.TakePiece(invitation_).value_or(pieces.count);
    // Of the pieces that others have taken, the earliest is the most likely to have been lost.
    const int piece = missing.contains(taken) ? taken : *missing.begin();
    const double done = pieces.count - std::ssize(missing);
    Compute(pieces, piece, progress.Part(done / pieces.count, (done + 1) / pieces.count));
    missing.erase(piece);
    if (has_helpers) Collect(pieces, missing);
  }
  invitations_.Withdraw(invitation_);
  if (helpers_.empty()) return;
  lease_.report.set_workers(std::max<size_t>(lease_.report.workers(), 1 + helpers_.size()));
}

void LeadingTeam::Collect(const Pieces& pieces, std::set<int>& missing) {
  Revalidate(folder_);
  for (const fs::path& path : fs::directory_iterator(folder_)) {
    const auto piece = std::ranges::find(missing, path.stem().string(),
                                         [&](int number) { return StemOf(pieces, number); });
    if (piece == missing.end()) continue;
    pieces.receive(*piece, received_.emplace_back(path).bytes());
    helpers_.insert(path.extension());
    missing.erase(piece);
  }
}

void LeadingTeam::Compute(const Pieces& pieces, int piece, const Progress& progress) {
  if (pieces.compute) return pieces.compute(piece, progress);
  const fs::path path = folder_ / fmt::format("own-{}", received_.size());
  Write(pieces, piece, path, progress);
  pieces.receive(piece, received_.emplace_back(path).bytes());
}

void HelpingTeam::Share(const Pieces& pieces, const Progress& progress) {
  const fs::path folder = FolderOf(engagement_.lease, engagement_.invitation);
  const fs::path unfinished = folder / worker_;
  for (;;) {
    const int piece = invitations_.TakePiece(engagement_.invitation).value_or(pieces.count);
    if (piece >= pieces.count) throw Cancelled();
    Write(pieces, piece, unfinished, progress).Sync();
    fs::rename(unfinished, folder / fmt::format("{}.{}", StemOf(pieces, piece), worker_));
  }
}

}  // namespace tomoseg
