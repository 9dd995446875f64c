#pragma once

// The pieces of grammar that several commands share.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/commands.h"

namespace tomoseg {

/// An option whose value is one of a few words.
template <typename Value>
CLI::Option* AddChoice(CLI::App& command, const std::string& name,
                       const std::vector<std::pair<std::string, Value>>& choices,
                       const std::function<void(Value)>& set, const std::string& help) {
  const auto choose = [=](const std::string& word) {
    set(std::ranges::find(choices, word, &std::pair<std::string, Value>::first)->second);
  };
  return command.add_option_function<std::string>(name, choose, help)
      ->check(CLI::IsMember(std::vector(choices)));
}

/// Reads digits as decimal, so that a slice number with leading zeros is not taken for octal.
uint32_t Decimal(const std::string& option, const std::string& text, uint32_t least);

CLI::Option* AddNumber(CLI::App& command, const std::string& name, uint32_t least,
                       const std::function<void(uint32_t)>& set, const std::string& help);

/// An option whose values are separated by commas, and are each passed to `add`.
CLI::Option* AddList(CLI::App& command, const std::string& name,
                     const std::function<void(const std::string&)>& add, const std::string& help);

void AddInput(CLI::App& command, Arguments& arguments, const std::string& name,
              const std::string& role, const std::string& help);
/// The image, and the options that choose a volume in it.
void AddImage(CLI::App& command, Arguments& arguments, const std::string& name);
/// That of the input `role`, which is added if the spec has none.
v1::Reading& ReadingOf(v1::JobSpec& spec, const std::string& role);
/// Options for raw files, channels and datasets. Those of labels begin with `--labels-`.
void AddReading(CLI::App& command, Arguments& arguments, const std::string& role);
void AddSegments(CLI::App& command, Arguments& arguments, const std::string& role);

void AddSliceFormat(CLI::App& command, Arguments& arguments);
void AddSurfaces(CLI::App& command, Arguments& arguments);
void AddOutputs(CLI::App& command, Arguments& arguments);
void AddSpineObjects(CLI::App& command, Arguments& arguments);
void AddUncertainty(CLI::App& command, Arguments& arguments);
void AddTimePoints(CLI::App& command, Arguments& arguments);

/// `--device`, `--priority` and `--report`.
void AddJobOptions(CLI::App& app, Arguments& arguments);

// The commands that segment. Each leaves its kind of job in the spec, and then calls `run`.

/// `seeded`, `correct`, `refine` and `track`, which start from the user's labels.
void AddLabelCommands(CLI::App& app, Arguments& arguments, const std::function<void()>& run);
void AddVertebrae(CLI::App& app, Arguments& arguments, const std::function<void()>& run);

}  // namespace tomoseg
