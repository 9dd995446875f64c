#include "engine/cpu/executor.h"

#include <tbb/blocked_range.h>
#include <tbb/parallel_for.h>

namespace tomoseg {

void ParallelRanges(int64_t count, const std::function<void(int64_t, int64_t)>& body) {
  tbb::parallel_for(tbb::blocked_range<int64_t>(0, count),
                    [&](const auto& range) { body(range.begin(), range.end()); });
}

}  // namespace tomoseg
