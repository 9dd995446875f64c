#include "client/cli/batch/receipt.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/sha256.h"
#include "client/cli/slice_folder.h"

namespace tomoseg {
namespace {

namespace fs = std::filesystem;

std::string DigestOfFile(const fs::path& path) { return Sha256().Add(File(path)).Finish(); }

/// Empty if nothing is there.
std::string DigestOfOutput(const fs::path& output) {
  if (!NamesFolder(output)) return fs::exists(output) ? DigestOfFile(output) : "";
  std::string slices;
  for (const fs::path& slice : SlicesIn(output))
    slices += slice.filename().string() + DigestOfFile(slice);
  return slices.empty() ? "" : Sha256().Add(AsBytes(slices)).Finish();
}

std::string DigestOfRequest(const Arguments& arguments, std::span<const LocalInput> inputs) {
  v1::JobSpec spec = arguments.spec;
  spec.clear_priority();
  for (const LocalInput& file : inputs) {
    v1::Input& input = *spec.add_inputs();
    input.set_role(file.role);
    input.set_name(file.name);
    input.set_digest(DigestOfFile(file.path));
  }
  std::string request =
      fmt::format("{} {}", static_cast<int>(arguments.slices), spec.SerializeAsString());
  for (const auto& [role, path] : NamedOutputs(arguments).paths) {
    request += fmt::format("/{}/{}", role, Resolved(path).filename().string());
  }
  return Sha256().Add(AsBytes(request)).Finish();
}

fs::path UnusedNameFor(const fs::path& path) {
  fs::path name = path.string() + ".bak";
  for (int number = 2; fs::exists(fs::symlink_status(name)); ++number) {
    name = fmt::format("{}.bak{}", path.string(), number);
  }
  return name;
}

}  // namespace

Receipt::Receipt(const Arguments& arguments, std::span<const LocalInput> inputs)
    : path_(Resolved(arguments.output)),
      destinations_(NamedOutputs(arguments)),
      request_(DigestOfRequest(arguments, inputs)) {
  path_.replace_filename(fmt::format(".{}.done", path_.filename().string()));
  try {
    const auto earlier = nlohmann::json::parse(std::ifstream(path_));
    earlier.at("outputs").get_to(earlier_digests_);
    if (google::protobuf::util::JsonStringToMessage(earlier.at("report").dump(), &earlier_report_)
            .ok()) {
      earlier.at("request").get_to(earlier_request_);
    }
  } catch (const nlohmann::json::exception&) {
    return;  // There is none, or it is damaged.
  }
}

std::optional<v1::Report> Receipt::Done() const {
  const auto is_as_written = [&](const auto& destination) {
    const auto digest = earlier_digests_.find(destination.first);
    return digest != earlier_digests_.end() && digest->second == DigestOfOutput(destination.second);
  };
  if (request_ != earlier_request_ || !std::ranges::all_of(destinations_.paths, is_as_written)) {
    return std::nullopt;
  }
  return earlier_report_;
}

std::vector<fs::path> Receipt::BackUpStrangers() const {
  std::vector<fs::path> names;
  for (const auto& [role, output] : destinations_.paths) {
    const std::string digest = DigestOfOutput(output);
    if (digest.empty() || (earlier_digests_.contains(role) && earlier_digests_.at(role) == digest))
      continue;
    const fs::path& name = names.emplace_back(UnusedNameFor(Resolved(output)));
    if (NamesFolder(output)) {
      fs::create_directory(name);
      for (const fs::path& slice : SlicesIn(output)) fs::rename(slice, name / slice.filename());
    } else {
      // The file stays until it is replaced, so that its successor gets its permissions.
      fs::copy_file(output, name);
    }
  }
  return names;
}

void Receipt::Write(const v1::Report& report) const {
  nlohmann::json receipt = {{"request", request_},
                            {"report", nlohmann::json::parse(ToJson(report))}};
  for (const auto& [role, output] : destinations_.paths)
    receipt["outputs"][role] = DigestOfOutput(output);
  PendingFile file(path_);
  file.file().Append(AsBytes(receipt.dump()));
  file.Commit();
}

}  // namespace tomoseg
