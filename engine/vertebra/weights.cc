#include "engine/vertebra/weights.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

asm("/* " TOMOSEG_WEIGHTS_SHA256
    " */\n"
    ".pushsection .rodata\n"
    "tomoseg_vertebra_weights:\n"
    ".incbin \"" TOMOSEG_WEIGHTS_FILE
    "\"\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char tomoseg_vertebra_weights[];

namespace tomoseg::vertebra {
namespace {

template <typename T>
T Load(const char* bytes) {
  static_assert(std::endian::native == std::endian::little);
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// For finite values only.
float FromHalf(uint16_t bits) {
  const int exponent = (bits >> 10) & 0x1f;
  const auto fraction = static_cast<float>(bits & 0x3ff);
  const float size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000) != 0 ? -size : size;
}

std::vector<float> ReadValues(const nlohmann::json& tensor, const char* data) {
  if (tensor.at("dtype") != "F16") throw std::logic_error("the weights are not float16");
  const auto [begin, end] = tensor.at("data_offsets").get<std::pair<size_t, size_t>>();
  std::vector<float> values;
  for (size_t at = begin; at < end; at += sizeof(uint16_t)) {
    values.push_back(FromHalf(Load<uint16_t>(data + at)));
  }
  return values;
}

}  // namespace

Layer ReadLayer(const std::string& name, int stride) {
  // A safetensors file is the length of a JSON header, the header, and the tensors' bytes.
  const char* const header = tomoseg_vertebra_weights + sizeof(uint64_t);
  const char* const data = header + Load<uint64_t>(tomoseg_vertebra_weights);
  const auto tensors = nlohmann::json::parse(header, data);
  const nlohmann::json& kernel = tensors.at(name + ".weight");
  const auto shape = kernel.at("shape").get<std::array<int, 5>>();
  return {.in_channels = shape[1],
          .out_channels = shape[0],
          .side = shape[2],
          .stride = stride,
          .kernel = ReadValues(kernel, data),
          .bias = ReadValues(tensors.at(name + ".bias"), data)};
}

}  // namespace tomoseg::vertebra
