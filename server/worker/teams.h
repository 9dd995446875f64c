#pragma once

// The two sides of a team of workers. They take pieces through an invitation, and hand them over as
// files in the job's scratch folder.

#include <deque>
#include <set>

#include "base/file.h"
#include "engine/core/team.h"
#include "server/jobs/invitations.h"

namespace tomoseg {

/// For the job's own worker. It never waits: when no piece is left to take, it does those that have
/// not arrived. Helpers come only for the first pieces that a method shares.
class LeadingTeam final : public Team {
 public:
  /// Counts in the report of `lease` the workers whose pieces it used.
  LeadingTeam(Invitations& invitations, Invitation invitation, Lease& lease);
  ~LeadingTeam() override;

  int size() const override { return invitation_.size; }
  void Share(const Pieces& pieces, const Progress& progress) override;

 private:
  /// Takes in those that have arrived, and removes them from `missing`.
  void Collect(const Pieces& pieces, std::set<int>& missing);
  void Compute(const Pieces& pieces, int piece, const Progress& progress);

  Invitations& invitations_;
  Invitation invitation_;
  Lease& lease_;
  std::filesystem::path folder_;
  bool has_shared_ = false;
  std::set<std::string> helpers_;
  std::deque<MappedFile> received_;
};

class HelpingTeam final : public Team {
 public:
  HelpingTeam(Invitations& invitations, const Engagement& engagement, std::string worker)
      : invitations_(invitations), engagement_(engagement), worker_(std::move(worker)) {}

  int size() const override { return engagement_.invitation.size; }
  void Share(const Pieces& pieces, const Progress& progress) override;

 private:
  Invitations& invitations_;
  const Engagement& engagement_;
  std::string worker_;
};

}  // namespace tomoseg
