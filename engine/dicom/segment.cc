#include "engine/dicom/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace tomoseg {
namespace {

constexpr std::string_view kBeforeLabel = "label ";

/// From linear sRGB to CIE's X, Y and Z, each as a share of white's.
Affine ToShares() {
  const Affine to_xyz = {
      {Vec3{0.4124, 0.2126, 0.0193}, Vec3{0.3576, 0.7152, 0.1192}, Vec3{0.1805, 0.0722, 0.9505}}};
  return Affine::Scaling(to_xyz({1, 1, 1})).Inverse() * to_xyz;
}

}  // namespace

CieLab ToCieLab(Rgb colour) {
  Vec3 linear;
  for (int channel = 0; channel < 3; ++channel) {
    const double value = colour[channel] / 255.0;
    linear[channel] = value > 0.04045 ? std::pow((value + 0.055) / 1.055, 2.4) : value / 12.92;
  }
  const Vec3 shares = ToShares()(linear);
  // On the scale of lightness.
  const auto response = [](double share) {
    return share > 216.0 / 24389 ? std::cbrt(share) : (24389.0 / 27 * share + 16) / 116;
  };
  const double x = response(shares.x);
  const double y = response(shares.y);
  const double z = response(shares.z);
  const auto scaled = [](double share) {
    return static_cast<uint16_t>(std::lround(share * UINT16_MAX));
  };
  return {scaled((116 * y - 16) / 100), scaled((500 * (x - y) + 128) / 255),
          scaled((200 * (y - z) + 128) / 255)};
}

Rgb ToRgb(CieLab colour) {
  const Vec3 lab =
      Vec3{100.0 * colour[0], 255.0 * colour[1], 255.0 * colour[2]} * (1.0 / UINT16_MAX);
  const double y = (lab.x + 16) / 116;
  Vec3 shares = {y + (lab.y - 128) / 500, y, y - (lab.z - 128) / 200};
  for (int i = 0; i < 3; ++i) {
    shares[i] = shares[i] > 6.0 / 29 ? std::pow(shares[i], 3) : (116 * shares[i] - 16) * 27 / 24389;
  }
  const Vec3 linear = ToShares().Inverse()(shares);
  Rgb rgb;
  for (int channel = 0; channel < 3; ++channel) {
    const double value = std::clamp(linear[channel], 0.0, 1.0);
    rgb[channel] = std::lround(
        255 * (value > 0.0031308 ? 1.055 * std::pow(value, 1 / 2.4) - 0.055 : 12.92 * value));
  }
  return rgb;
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
