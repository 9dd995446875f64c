#include "engine/core/host_buffer.h"

#include <sys/mman.h>

#include <cstdlib>
#include <new>

namespace tomoseg::internal {
namespace {

constexpr size_t kHugePageBytes = size_t{2} << 20;

}  // namespace

std::unique_ptr<void, ReleaseZeroed> AllocateZeroed(size_t bytes) {
  if (bytes < kHugePageBytes) {
    void* memory = std::calloc(bytes + 1, 1);
    if (memory == nullptr) throw std::bad_alloc();
    return {memory, {bytes}};
  }
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, {bytes}};
}

void ReleaseZeroed::operator()(void* memory) const {
  if (bytes < kHugePageBytes) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace tomoseg::internal
