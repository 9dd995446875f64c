#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <istream>
#include <vector>

#include "server/pacs/launcher.h"

namespace tomoseg {

/// Reads the file of --config. What comes before its first table stands for options of the command
/// line. The tables are the gateway's, and go to `pacs`.
class ConfigFile final : public CLI::ConfigBase {
 public:
  ConfigFile(const CLI::App& app, pacs::Configuration& pacs) : app_(app), pacs_(pacs) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override;

 private:
  const CLI::App& app_;
  pacs::Configuration& pacs_;
};

}  // namespace tomoseg
