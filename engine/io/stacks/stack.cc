#include "engine/io/stacks/stack.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "engine/io/byte_stream.h"

namespace tomoseg::stacks {
namespace {

/// Whether `small` is `full` at no more than half its size.
bool IsReduction(const PageFormat& small, const PageFormat& full) {
  const bool same_proportions = std::abs(small.width * full.height - small.height * full.width) <
                                std::max(full.width, full.height);
  return 2 * small.width <= full.width + 1 && 2 * small.height <= full.height + 1 &&
         (same_proportions || small.samples != full.samples);
}

/// Not every program marks them. Between two slices, a small page is a slice of the wrong size.
void DropReductions(Stack& stack) {
  std::vector<Page>& pages = stack.pages;
  if (!std::ranges::all_of(pages, &Page::auxiliary)) {
    std::erase_if(pages, [](const Page& page) { return page.auxiliary; });
  }
  const PageFormat full = std::ranges::max(pages, {}, [](const Page& page) {
                            return page.format.width * page.format.height;
                          }).format;
  const auto is_kept = [&](const Page& page) {
    return page.format == full || !IsReduction(page.format, full);
  };
  const size_t count = pages.size();
  pages.erase(std::ranges::find_if(pages.rbegin(), pages.rend(), is_kept).base(), pages.end());
  pages.erase(pages.begin(), std::ranges::find_if(pages, is_kept));
  if (pages.size() < count) {
    stack.notes.push_back(
        fmt::format("{} of the pages were skipped as thumbnails", count - pages.size()));
  }
}

}  // namespace

int64_t Stack::Size(Role role) const {
  int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.role == role ? axis.size : 1;
  return size;
}

Stack PlainStack(PagedFile file) {
  Stack stack{.pages = std::move(file.pages),
              .calibration = file.calibration,
              .remarks = std::move(file.remarks)};
  DropReductions(stack);
  stack.axes = {{Role::kSlice, std::ssize(stack.pages)}};
  return stack;
}

void FindSlices(const AxisEvidence& evidence, Stack& stack) {
  constexpr int64_t kMostUnnamedChannels = 4;
  if (stack.Size(Role::kSlice) > 1) return;
  const auto take_for_slices = [&](Role role, std::string_view what, std::string_view lack) {
    stack.notes.push_back(
        fmt::format("the file has one slice and {} {} with no {}: they were "
                    "taken for slices",
                    stack.Size(role), what, lack));
    for (Axis& axis : stack.axes) axis.role = axis.role == role ? Role::kSlice : axis.role;
  };
  if (stack.Size(Role::kTime) > 1) {
    if (!evidence.means_time) take_for_slices(Role::kTime, "time points", "interval");
  } else if (!evidence.means_channels && stack.Size(Role::kChannel) > 1) {
    const bool has_depth = stack.calibration.spacing_mm.z > 0;
    if (has_depth || stack.Size(Role::kChannel) > kMostUnnamedChannels) {
      take_for_slices(Role::kChannel, "channels", "names or colours");
    }
  }
}

bool HasRoomFor(int64_t count, const Page& first) {
  const int64_t bytes = first.format.PlaneBytes() * first.format.samples;
  return first.plain_offset && count <= (File(first.path).Size() - *first.plain_offset) / bytes;
}

void RepeatPage(int64_t count, Stack& stack) {
  CheckPageCount(count);
  Page page = stack.pages.front();
  if (!HasRoomFor(count, page)) RefuseTruncated();
  while (std::ssize(stack.pages) < count) {
    *page.plain_offset += page.format.PlaneBytes() * page.format.samples;
    stack.pages.push_back(page);
  }
}

void CheckPagesAnnounced(double announced, const Stack& stack) {
  if (announced == stack.pages.size()) return;
  throw Refusal(fmt::format("the TIFF has {} pages and its description announces {:.0f}: it is {}",
                            stack.pages.size(), announced,
                            announced > stack.pages.size() ? "truncated" : "more than one series"));
}

}  // namespace tomoseg::stacks
