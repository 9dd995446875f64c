#pragma once

// How the worker of a large job gets help from idle ones. Helpers hold no lease and change no job:
// whatever becomes of them, the job's own worker finishes it.

#include <cstdint>
#include <optional>
#include <string>

#include "server/jobs/queue.h"

namespace tomoseg {

/// To share the pieces of one volume. It lapses with the lease of the worker that issued it.
struct Invitation {
  std::string id;
  int64_t time_point = 0;
  /// That worker, and those that were idle then. Others may join too.
  int size = 1;
};

/// What a helper needs to know. The lease is not the helper's, and only says where things are.
struct Engagement {
  Invitation invitation;
  Lease lease;
};

class Invitations {
 public:
  Invitations(Store& store, EventSink sink)
      : store_(store), database_(store.database()), sink_(std::move(sink)) {}

  /// Nothing if no worker that could help is idle.
  std::optional<Invitation> Issue(const Lease& lease, int64_t time_point);
  void Withdraw(const Invitation& invitation);
  /// 0, 1, 2 and so on, each to one caller. Nothing once the invitation is withdrawn.
  std::optional<int> TakePiece(const Invitation& invitation);

  /// Joins the most urgent job that the worker has room for and has not finished with.
  std::optional<Engagement> Accept(const Seat& seat);
  /// False once the invitation has lapsed, or jobs need the node's memory.
  bool MayStay(const Invitation& invitation, const Seat& seat);
  /// Only a worker that `may_return` is asked again.
  void Leave(const Invitation& invitation, const Seat& seat, bool may_return);

 private:
  /// Of the host memory that a node's jobs and helpers need.
  int64_t BytesInUse(const std::string& node);

  Store& store_;
  Database& database_;
  EventSink sink_;
};

}  // namespace tomoseg
