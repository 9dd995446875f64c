#include "engine/dicom/segment.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <string_view>

namespace tomoseg {
namespace {

constexpr std::string_view kBeforeLabel = "label ";

}  // namespace

CieLab ToCieLab(Rgb colour) {
  Vec3 linear;
  for (int channel = 0; channel < 3; ++channel) {
    const double value = colour[channel] / 255.0;
    linear[channel] = value > 0.04045 ? std::pow((value + 0.055) / 1.055, 2.4) : value / 12.92;
  }
  // One of CIE's X, Y and Z as a share of white's, on the scale of lightness.
  const auto response = [&](Vec3 weights) {
    const double share = Dot(weights, linear) / Dot(weights, {1, 1, 1});
    return share > 216.0 / 24389 ? std::cbrt(share) : (24389.0 / 27 * share + 16) / 116;
  };
  const double x = response({0.4124, 0.3576, 0.1805});
  const double y = response({0.2126, 0.7152, 0.0722});
  const double z = response({0.0193, 0.1192, 0.9505});
  const auto scaled = [](double share) {
    return static_cast<uint16_t>(std::lround(share * UINT16_MAX));
  };
  return {scaled((116 * y - 16) / 100), scaled((500 * (x - y) + 128) / 255),
          scaled((200 * (y - z) + 128) / 255)};
}

std::string TrackingIdOf(const Segment& segment) {
  const std::string label = fmt::format("{}{}", kBeforeLabel, segment.label);
  return segment.name == label ? label : fmt::format("{}, {}", segment.name, label);
}

std::optional<Label> LabelInTrackingId(const std::string& id) {
  const size_t at = id.rfind(kBeforeLabel);
  if (at == std::string::npos) return std::nullopt;
  Label label = 0;
  const char* end = id.data() + id.size();
  const auto [stop, error] = std::from_chars(id.data() + at + kBeforeLabel.size(), end, label);
  if (error != std::errc() || stop != end || label == 0) return std::nullopt;
  return label;
}

}  // namespace tomoseg
