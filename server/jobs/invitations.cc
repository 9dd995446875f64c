#include "server/jobs/invitations.h"

#include <fmt/format.h>

#include "base/sha256.h"
#include "server/jobs/fleet.h"
#include "server/jobs/job_table.h"

namespace tomoseg {
namespace {

/// The invitations that have not lapsed, with their jobs.
constexpr const char* kOpen =
    "invitations JOIN jobs ON jobs.id = invitations.job AND jobs.fence = invitations.fence AND "
    "jobs.state = 2";

}  // namespace

std::optional<Invitation> Invitations::Issue(const Lease& lease, int64_t time_point) {
  const auto jobs =
      database_.Query("SELECT lane, host_bytes, gpu_bytes FROM jobs WHERE id = ?1", {lease.job_id});
  if (jobs.empty()) return std::nullopt;
  const Row& job = jobs[0];
  const int idle = Fleet(database_).IdleWorkers(job[0].Int<Lane>(), {job[1].Int(), job[2].Int()});
  if (idle == 0) return std::nullopt;

  Invitation invitation{RandomId(), time_point, 1 + idle};
  database_.Transact([&] {
    database_.Query(fmt::format(
        "DELETE FROM invitations WHERE id NOT IN (SELECT invitations.id FROM {})", kOpen));
    database_.Query("DELETE FROM helpers WHERE invitation NOT IN (SELECT id FROM invitations)");
    database_.Query(
        "INSERT INTO invitations (id, job, fence, time_point, size) VALUES (?1, ?2, ?3, ?4, ?5) "
        "ON CONFLICT DO NOTHING",
        {invitation.id, lease.job_id, lease.fence, time_point, invitation.size});
    Announce(database_, sink_, {Event::Type::kWorkOffered});
  });
  return invitation;
}

void Invitations::Withdraw(const Invitation& invitation) {
  database_.Query("DELETE FROM invitations WHERE id = ?1", {invitation.id});
}

std::optional<int> Invitations::TakePiece(const Invitation& invitation) {
  const auto taken = database_.QueryConcurrently(
      "UPDATE invitations SET taken = taken + 1 WHERE id = ?1 RETURNING taken - 1",
      {invitation.id});
  if (taken.empty()) return std::nullopt;
  return taken[0][0].Int<int>();
}

std::optional<Engagement> Invitations::Accept(const Seat& seat) {
  if (seat.lane == Lane::kFiles || seat.is_spare) return std::nullopt;
  const auto first = [&] {
    const int64_t room = std::min(seat.limit.host_bytes, seat.node_bytes - BytesInUse(seat.node));
    return database_.Query(
        fmt::format("SELECT invitations.id, time_point, size, jobs.id, jobs.scratch, spec FROM {} "
                    "JOIN job_documents ON job_documents.job = jobs.id WHERE lane = ?1 AND "
                    "host_bytes <= ?2 AND gpu_bytes <= ?3 AND invitations.id NOT IN (SELECT "
                    "invitation FROM helpers WHERE helpers.worker = ?4 AND has_left = 1) "
                    "ORDER BY tier, turn, seq LIMIT 1",
                    kOpen),
        {seat.lane, room, seat.limit.gpu_bytes, seat.worker});
  };
  // Idle workers take no write lock.
  if (database_.Query("SELECT 1 FROM invitations LIMIT 1").empty() || first().empty()) {
    return std::nullopt;
  }
  std::optional<Engagement> engagement;
  database_.Transact([&] {
    engagement.reset();
    // An earlier try may have been committed.
    database_.Query("DELETE FROM helpers WHERE worker = ?1 AND has_left = 0", {seat.worker});
    for (const Row& row : first()) {
      engagement = {{row[0].Text(), row[1].Int(), row[2].Int<int>()},
                    {.job_id = row[3].Text(),
                     .spec = Parsed<v1::JobSpec>(row[5]),
                     .scratch = store_.scratch() / row[3].Text() / std::to_string(row[4].Int())}};
      database_.Query("INSERT INTO helpers (invitation, worker, node) VALUES (?1, ?2, ?3)",
                      {row[0], seat.worker, seat.node});
    }
  });
  return engagement;
}

bool Invitations::MayStay(const Invitation& invitation, const Seat& seat) {
  const std::string select = fmt::format("SELECT 1 FROM {} WHERE invitations.id = ?1", kOpen);
  return !database_.Query(select, {invitation.id}).empty() &&
         BytesInUse(seat.node) <= seat.node_bytes;
}

void Invitations::Leave(const Invitation& invitation, const Seat& seat, bool may_return) {
  database_.Query(may_return
                      ? "DELETE FROM helpers WHERE invitation = ?1 AND worker = ?2"
                      : "UPDATE helpers SET has_left = 1 WHERE invitation = ?1 AND worker = ?2",
                  {invitation.id, seat.worker});
}

int64_t Invitations::BytesInUse(const std::string& node) {
  const std::string select = fmt::format(
      "SELECT coalesce(sum(host_bytes), 0) FROM (SELECT host_bytes FROM jobs WHERE state <= 2 AND "
      "state = 2 AND node = ?1 UNION ALL SELECT host_bytes FROM {} JOIN helpers ON invitation = "
      "invitations.id WHERE helpers.node = ?1 AND has_left = 0) AS needs",
      kOpen);
  return database_.Query(select, {node})[0][0].Int();
}

}  // namespace tomoseg
