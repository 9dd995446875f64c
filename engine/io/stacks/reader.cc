// Opens a TIFF, a PNG, a set of OME-TIFFs or a folder of slices.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.h"
#include "engine/io/formats.h"
#include "engine/io/stacks/imagej.h"
#include "engine/io/stacks/ome.h"
#include "engine/io/stacks/png_file.h"
#include "engine/io/stacks/shaped.h"
#include "engine/io/stacks/slice_names.h"
#include "engine/io/stacks/tiff_file.h"

namespace tomoseg {
namespace stacks {
namespace {

bool IsPicture(std::string_view start) { return IsTiff(start) || IsPng(start); }

std::string StartOf(const InputFile& file) {
  std::string start(8, '\0');
  start.resize(File(file.path).ReadAt(0, std::as_writable_bytes(std::span(start))));
  return start;
}

/// What one file holds, with those among `sent` in which it continues.
Stack StackOf(const InputFile& input, std::span<const InputFile> sent, bool is_slice) {
  PagedFile file = IsPng(StartOf(input)) ? ReadPngFile(input.path) : ReadTiffFile(input.path);
  const std::vector<std::string> texts = std::move(file.descriptions);
  if (const auto text = std::ranges::find_if(texts, IsOme); text != texts.end()) {
    return OmeStack(std::move(file), *text, input, sent);
  }
  if (const auto text = std::ranges::find_if(texts, IsImageJ); text != texts.end()) {
    return ImageJStack(std::move(file), *text, is_slice);
  }
  if (const auto text = std::ranges::find_if(texts, IsShaped); text != texts.end()) {
    return ShapedStack(std::move(file), *text, is_slice);
  }
  return PlainStack(std::move(file));
}

/// The set of OME-TIFFs that the first TIFF among `pictures` is part of, if any.
std::optional<Stack> SetAmong(std::span<const InputFile> pictures,
                              std::span<const InputFile> sent) {
  const auto first = std::ranges::find_if(pictures, IsTiff, StartOf);
  if (first == pictures.end() ||
      std::ranges::none_of(ReadTiffFile(first->path).descriptions, IsOme)) {
    return std::nullopt;
  }
  Stack stack = StackOf(*first, sent, false);
  std::set<std::filesystem::path> members;
  for (const Page& page : stack.pages) members.insert(page.path);
  if (members.size() == 1) return std::nullopt;
  for (const InputFile& file : pictures) {
    if (members.contains(file.path) || !IsTiff(StartOf(file))) continue;
    if (std::ranges::any_of(ReadTiffFile(file.path).descriptions, IsOme)) {
      throw Refusal("there are OME-TIFFs of two series: send only one");
    }
  }
  return stack;
}

void CheckFits(const Stack& slice, const Stack& first, size_t index) {
  if (slice.Size(Role::kSlice) * slice.Size(Role::kTime) > 1) {
    throw Refusal(
        "the numbered files are stacks, not slices: send one, or join them in a hyperstack");
  }
  const auto refuse = [&](std::string_view what) {
    throw Refusal(fmt::format("slices 0 and {} differ in {}", index, what));
  };
  if (slice.pages.size() != first.pages.size()) refuse("their number of channels");
  if (slice.slope != first.slope || slice.intercept != first.intercept) {
    refuse("ImageJ's calibration of their values");
  }
  const double size = slice.calibration.spacing_mm.x;
  const double first_size = first.calibration.spacing_mm.x;
  if (size > 0 && first_size > 0 && std::abs(size / first_size - 1) > 1e-3) refuse("pixel size");
}

Stack JoinSlices(std::span<const InputFile> slices) {
  const Stack first = StackOf(slices[0], slices.first(1), true);
  CheckFits(first, first, 0);
  CheckPageCount(1.0 * first.pages.size() * slices.size());
  Stack stack = first;
  for (size_t index = 1; index < slices.size(); ++index) {
    Stack slice = StackOf(slices[index], slices.subspan(index, 1), true);
    CheckFits(slice, first, index);
    std::ranges::move(slice.pages, std::back_inserter(stack.pages));
  }
  stack.axes.push_back({Role::kSlice, std::ssize(slices)});
  return stack;
}

Stack StackOfFolder(std::span<const InputFile> files) {
  std::vector<InputFile> pictures;
  std::set<std::string> other_patterns;
  for (const InputFile& file : files) {
    if (IsHidden(file.name)) continue;
    if (IsPicture(StartOf(file))) {
      pictures.push_back(file);
    } else if (!file.name.empty()) {
      other_patterns.insert(PatternOf(file.name));
    }
  }
  if (pictures.empty()) throw Refusal("the only pictures are hidden files");
  if (std::optional<Stack> set = SetAmong(pictures, files)) return std::move(*set);

  std::vector<std::string> notes;
  const std::vector<InputFile> slices = ChooseSlices(pictures, notes);
  if (other_patterns.contains(PatternOf(slices[0].name))) {
    throw Refusal("a file that is named like the slices is empty or damaged");
  }
  Stack stack = slices.size() == 1 ? StackOf(slices[0], files, false) : JoinSlices(slices);
  if (stack.pages.size() == 1 && !other_patterns.empty()) {
    throw Refusal("there is only one picture, among other files: send the file to segment alone");
  }
  std::ranges::move(notes, std::back_inserter(stack.notes));
  return stack;
}

std::unique_ptr<VolumeSource> Open(std::span<const InputFile> files, const ReadOptions& options) {
  return OpenStack(files.size() == 1 ? StackOf(files[0], files, false) : StackOfFolder(files),
                   options.channel.value_or(0));
}

}  // namespace
}  // namespace stacks

const Reader kStackReader = {stacks::IsPicture, stacks::Open, /*takes_slices=*/true};

}  // namespace tomoseg
