#pragma once

#include <cstdint>
#include <filesystem>

namespace tomoseg {

struct Allowance {
  int64_t memory_bytes = 0;
  int threads = 0;
};

/// The memory and the cores of this process.
Allowance MachineAllowance();

/// `allowance`, cut to the limits of this process's control groups, of version 1 or 2. /proc and
/// /sys are looked for in `root`.
Allowance WithinCgroup(Allowance allowance, const std::filesystem::path& root = "/");

}  // namespace tomoseg
