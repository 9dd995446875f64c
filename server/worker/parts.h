#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

namespace tomoseg {

class Queue;
struct Lease;

/// The files of one time point of a result, by role. Clients see those of the role "labels".
using PartFiles = std::map<std::string, std::filesystem::path>;

/// The time points that a job has finished, in this attempt or an earlier one.
class Parts {
 public:
  Parts(Queue& queue, const Lease& lease) : queue_(queue), lease_(lease) {}

  /// Empty if the time point is not finished.
  PartFiles operator[](int64_t time) const;
  /// Moves the files into the store. Throws Cancelled if the job is no longer this worker's.
  void Keep(int64_t time, const PartFiles& files) const;

 private:
  Queue& queue_;
  const Lease& lease_;
};

}  // namespace tomoseg
