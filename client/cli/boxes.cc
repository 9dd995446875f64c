#include "client/cli/boxes.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/file.h"

namespace tomoseg {

void ReadBoxes(const std::filesystem::path& path, v1::VertebraeSpec& spec) try {
  nlohmann::json boxes = nlohmann::json::parse(MappedFile(path).text(), nullptr,
                                               /*allow_exceptions=*/true, /*ignore_comments=*/true);
  if (boxes.size() == 1 && boxes.contains("boxes")) boxes = nlohmann::json(boxes["boxes"]);
  if (!boxes.is_array() || boxes.empty()) throw Refusal("it must hold a list of boxes");
  for (const nlohmann::json& box : boxes) {
    const auto status = google::protobuf::util::JsonStringToMessage(box.dump(), spec.add_boxes());
    if (!status.ok()) {
      throw Refusal(fmt::format(
          "box {} is not made of centre_mm, size_mm, x_axis, y_axis, z_axis and level ({})",
          spec.boxes_size(), std::string(status.message())));
    }
  }
} catch (const std::exception& error) {
  throw Refusal(path.string() + ": " + error.what());
}

}  // namespace tomoseg
