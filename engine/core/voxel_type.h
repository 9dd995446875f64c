#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace tomoseg {

enum class VoxelType {
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kUint32,
  kInt32,
  kUint64,
  kInt64,
  kFloat32,
  kFloat64,
};

/// The C++ types, in the order of VoxelType.
using VoxelTypes = std::tuple<uint8_t, int8_t, uint16_t, int16_t, uint32_t, int32_t, uint64_t,
                              int64_t, float, double>;
inline constexpr int kVoxelTypeCount = std::tuple_size_v<VoxelTypes>;

/// Calls `visit` with a zero of the C++ type that `type` stands for.
template <int Index = 0, typename Visitor>
auto VisitVoxelType(VoxelType type, const Visitor& visit) {
  if constexpr (Index + 1 < kVoxelTypeCount) {
    if (static_cast<int>(type) != Index) return VisitVoxelType<Index + 1>(type, visit);
  }
  return visit(std::tuple_element_t<Index, VoxelTypes>{});
}

template <typename T, int Index = 0>
constexpr VoxelType VoxelTypeOf() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Index, VoxelTypes>>) {
    return static_cast<VoxelType>(Index);
  } else {
    return VoxelTypeOf<T, Index + 1>();
  }
}

inline int64_t BytesPer(VoxelType type) {
  return VisitVoxelType(type, [](auto voxel) { return sizeof(voxel); });
}

/// As NumPy spells it.
inline std::string_view NameOf(VoxelType type) {
  constexpr std::array<std::string_view, kVoxelTypeCount> kNames = {
      "uint8", "int8",   "uint16", "int16",   "uint32",
      "int32", "uint64", "int64",  "float32", "float64"};
  return kNames[static_cast<int>(type)];
}

}  // namespace tomoseg
