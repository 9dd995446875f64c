#include "engine/io/stacks/slice_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "engine/io/text.h"

namespace tomoseg::stacks {
namespace {

struct SplitName {
  std::string pattern;
  std::vector<int64_t> numbers;
};

SplitName Split(const std::string& name) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr size_t kMostDigits = 18;
  std::string text = Lowercase(name);
  if (text.ends_with(".tiff")) text.pop_back();
  SplitName split;
  for (size_t at = 0; at < text.size();) {
    const size_t end = std::min(text.find_first_not_of(kDigits, at), text.size());
    if (end == at) {
      split.pattern += text[at++];
      continue;
    }
    at = end - std::min(end - at, kMostDigits);
    split.numbers.push_back(*ParseInteger(text.substr(at, end - at)));
    split.pattern += '0';
    at = end;
  }
  return split;
}

bool IsPreview(const InputFile& file) {
  const std::string name = Lowercase(file.name);
  return std::ranges::any_of(std::array{"preview", "thumb", "overview"}, [&](const char* word) {
    return name.find(word) != std::string::npos;
  });
}

/// The largest group of files that are named alike.
std::vector<InputFile> MainSeries(std::span<const InputFile> pictures) {
  std::map<std::string, std::vector<InputFile>> by_pattern;
  for (const InputFile& file : pictures) by_pattern[PatternOf(file.name)].push_back(file);
  std::vector<std::vector<InputFile>> groups;
  groups.reserve(by_pattern.size());
  for (auto& [pattern, files] : by_pattern) groups.push_back(std::move(files));
  // A series goes before a lone picture even if it is named like a preview: it may show a thumb.
  const auto rank = [](const std::vector<InputFile>& files) {
    return std::tuple(files.size() > 1, !IsPreview(files.front()), files.size());
  };
  std::ranges::sort(groups, std::greater(), rank);
  if (!IsPreview(groups[0].front())) {
    std::erase_if(groups, [](const auto& files) { return IsPreview(files.front()); });
  }

  if (groups.size() > 1 && groups[0].size() == 1) {
    throw Refusal(
        fmt::format("the {} pictures are not numbered as the slices of one volume", groups.size()));
  }
  if (groups.size() > 1 && groups[1].size() > 1) {
    throw Refusal(fmt::format("there are two series of slices, of {} and {} files: send only one",
                              groups[0].size(), groups[1].size()));
  }
  return groups[0];
}

/// The smallest step between `numbers`, which ascend, and the first number that it leaves out.
std::pair<int64_t, std::optional<int64_t>> StepAndGap(std::span<const int64_t> numbers) {
  int64_t step = numbers.size() > 2 ? INT64_MAX : 1;
  for (size_t at = 1; at < numbers.size(); ++at)
    step = std::min(step, numbers[at] - numbers[at - 1]);
  const auto gap =
      std::ranges::adjacent_find(numbers, [&](int64_t a, int64_t b) { return b - a != step; });
  return {step, gap != numbers.end() ? std::optional(*gap + step) : std::nullopt};
}

/// Which of the numbers in `names` counts the slices. Beside it there may be a time or a position,
/// which is different in each name too, but no number of a channel or a series.
size_t CountingField(std::span<const SplitName> names) {
  std::optional<size_t> best;
  int64_t least_span = INT64_MAX;
  for (size_t field = 0; field < names[0].numbers.size(); ++field) {
    std::set<int64_t> values;
    for (const SplitName& name : names) values.insert(name.numbers[field]);
    if (values.size() == 1) continue;
    if (values.size() < names.size()) {
      throw Refusal(
          "the slices' numbers repeat, as in several series, channels or time points: "
          "send only one");
    }
    if (const int64_t span = *values.rbegin() - *values.begin(); span < least_span) {
      least_span = span;
      best = field;
    }
  }
  if (!best) throw Refusal("the slices' numbers repeat: two files have the same");
  return *best;
}

}  // namespace

bool IsHidden(const std::string& name) {
  return std::ranges::any_of(std::filesystem::path(name), [](const std::string& part) {
    return (part.starts_with('.') && part != "." && part != "..") || part == "__MACOSX" ||
           part == "@eaDir";
  });
}

std::string PatternOf(const std::string& name) { return Split(name).pattern; }

std::vector<InputFile> ChooseSlices(std::span<const InputFile> pictures,
                                    std::vector<std::string>& notes) {
  if (std::ranges::all_of(pictures, &std::string::empty, &InputFile::name)) {
    return {pictures.begin(), pictures.end()};
  }
  std::vector<InputFile> series = MainSeries(pictures);
  if (series.size() < pictures.size()) {
    notes.push_back(fmt::format("{} of the pictures were skipped: they are not named as slices are",
                                pictures.size() - series.size()));
  }
  if (series.size() == 1) return series;

  std::vector<SplitName> names;
  names.reserve(series.size());
  for (const InputFile& file : series) names.push_back(Split(file.name));
  const size_t field = CountingField(names);
  std::map<int64_t, InputFile> by_number;
  for (size_t at = 0; at < series.size(); ++at) by_number[names[at].numbers[field]] = series[at];
  std::vector<int64_t> numbers;
  series.clear();
  for (auto& [number, file] : by_number) {
    numbers.push_back(number);
    series.push_back(std::move(file));
  }
  const auto [step, gap] = StepAndGap(numbers);
  if (gap) throw Refusal(fmt::format("the slices have a gap: number {} is missing", *gap));
  if (step > 1) notes.push_back(fmt::format("the slices are numbered in steps of {}", step));
  return series;
}

}  // namespace tomoseg::stacks
