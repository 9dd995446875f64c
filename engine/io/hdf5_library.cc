#include "engine/io/hdf5_library.h"

#include <array>

namespace tomoseg::hdf5 {
namespace {

struct Attribute {
  Attribute(hid_t object, const char* name)
      : id(H5Aopen(object, name, H5P_DEFAULT)), type(H5Aget_type(id)), space(H5Aget_space(id)) {
    constexpr hssize_t kMostValues = 16;
    const hssize_t stated = H5Sget_simple_extent_npoints(space);
    if (stated > 0 && stated <= kMostValues) count = stated;
  }

  Id id, type, space;
  size_t count = 0;
};

}  // namespace

Id FileAccess() {
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  H5PLset_loading_state(0);
  Id access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access, /*use_file_locking=*/false, /*ignore_when_disabled=*/true);
  return access;
}

hid_t NativeType(VoxelType type) {
  const std::array<hid_t, kVoxelTypeCount> types = {
      H5T_NATIVE_UINT8, H5T_NATIVE_INT8,   H5T_NATIVE_UINT16, H5T_NATIVE_INT16, H5T_NATIVE_UINT32,
      H5T_NATIVE_INT32, H5T_NATIVE_UINT64, H5T_NATIVE_INT64,  H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
  return types[static_cast<int>(type)];
}

std::vector<double> NumbersOf(hid_t object, const char* attribute) {
  const Attribute found(object, attribute);
  std::vector<double> numbers(found.count);
  if (numbers.empty() || H5Aread(found.id, H5T_NATIVE_DOUBLE, numbers.data()) < 0) return {};
  return numbers;
}

std::string TextOf(hid_t object, const char* attribute) {
  constexpr size_t kMostFixedBytes = size_t{1} << 20;
  const Attribute found(object, attribute);
  if (found.count == 0 || H5Tget_class(found.type) != H5T_STRING) return {};
  std::string text;
  if (H5Tis_variable_str(found.type) > 0) {
    std::vector<char*> parts(found.count);
    if (H5Aread(found.id, found.type, static_cast<void*>(parts.data())) < 0) return {};
    for (char* part : parts) {
      if (part != nullptr) text += part;
      H5free_memory(part);
    }
  } else if (const size_t bytes = H5Tget_size(found.type); bytes <= kMostFixedBytes) {
    text.resize(bytes * found.count);
    if (H5Aread(found.id, found.type, text.data()) < 0) return {};
    std::erase(text, '\0');
  }
  return text;
}

}  // namespace tomoseg::hdf5
