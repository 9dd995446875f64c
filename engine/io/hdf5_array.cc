#include "engine/io/hdf5_array.h"

#include <fmt/format.h>

#include "base/error.h"
#include "engine/io/formats.h"
#include "engine/io/grid.h"
#include "engine/io/legend_text.h"
#include "engine/io/text.h"
#include "engine/io/units.h"

namespace tomoseg::hdf5 {
namespace {

constexpr std::string_view kAxisLetters = "xyztc";

[[noreturn]] void RefuseDamaged() { throw Refusal("the HDF5 file is damaged or truncated"); }

Id OpenArray(hid_t file, const std::string& path) {
  return Id(H5Dopen2(file, path.c_str(), AccessWithinFile()));
}

/// Ask this first: even the size of a virtual array may be looked up in other files.
bool LiesElsewhere(hid_t array) {
  const Id creation(H5Dget_create_plist(array));
  return H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
}

std::vector<hsize_t> SizeOf(hid_t array) {
  const Id space(H5Dget_space(array));
  std::vector<hsize_t> size(std::max(H5Sget_simple_extent_ndims(space), 0));
  H5Sget_simple_extent_dims(space, size.data(), nullptr);
  return size;
}

std::optional<VoxelType> TypeOf(hid_t array) {
  Id type(H5Dget_type(array));
  if (H5Tget_class(type) == H5T_ENUM) type = Id(H5Tget_super(type));  // As h5py saves bool.
  const size_t bytes = H5Tget_size(type);
  if (H5Tget_class(type) == H5T_FLOAT && bytes <= 8) {
    return bytes <= 4 ? VoxelType::kFloat32 : VoxelType::kFloat64;
  }
  if (H5Tget_class(type) != H5T_INTEGER || !std::has_single_bit(bytes) || bytes > 8) return {};
  return static_cast<VoxelType>(2 * std::countr_zero(bytes) + (H5Tget_sign(type) == H5T_SGN_2));
}

/// Arrays with two axes beside a single one with more are taken for tables about it.
std::string OnlyVolume(hid_t file, std::vector<std::string>& notes) {
  std::vector<std::string> paths;
  const H5O_iterate_t collect = [](hid_t, const char* name, const H5O_info_t* object, void* all) {
    if (object->type == H5O_TYPE_DATASET) {
      static_cast<std::vector<std::string>*>(all)->push_back(std::string("/") + name);
    }
    return 0;
  };
  if (H5Ovisit(file, H5_INDEX_NAME, H5_ITER_INC, collect, &paths) < 0) RefuseDamaged();

  std::vector<std::string> volumes;
  std::vector<std::string> planes;
  for (const std::string& path : paths) {
    const Id array = OpenArray(file, path);
    if (!array.valid()) RefuseDamaged();
    if (!TypeOf(array)) continue;
    const size_t axes = LiesElsewhere(array) ? 3 : SizeOf(array).size();
    if (axes >= 2 && !path.starts_with("/ITKImage/0/Directions")) {
      (axes > 2 ? volumes : planes).push_back(path);
    }
  }
  if (volumes.size() == 1 && !planes.empty()) {
    notes.emplace_back("of the HDF5 file's arrays, the only one with more than two axes was read");
  } else {
    volumes.insert(volumes.end(), planes.begin(), planes.end());
  }
  if (volumes.empty())
    throw Refusal("the HDF5 file itself holds no array of numbers with 2 axes or more");
  if (volumes.size() == 1) return volumes[0];
  std::ranges::transform(volumes, volumes.begin(), QuotedForMessage);
  throw Refusal(fmt::format("the HDF5 file holds {} arrays ({}): choose one with --dataset",
                            volumes.size(), ListForMessage(volumes)));
}

/// The keys in the JSON that ilastik saves, as in {"axes": [{"key": "z", ...}, ...]}.
std::string KeysOfAxisTags(std::string_view tags) {
  constexpr std::string_view kKey = "\"key\"";
  std::string keys;
  for (size_t at = tags.find(kKey); at != std::string_view::npos; at = tags.find(kKey, at)) {
    at = tags.find_first_not_of(": \"", at + kKey.size());
    if (at != std::string_view::npos) keys += tags[at];
  }
  return keys;
}

std::string AxesOf(hid_t array, const std::vector<hsize_t>& size, std::vector<std::string>& notes) {
  for (const std::string& stated : {KeysOfAxisTags(TextOf(array, "axistags")),
                                    TextOf(array, kAxesKey), TextOf(array, "axes")}) {
    const std::string axes = Lowercase(stated);
    const auto is_sound = [&](char c) {
      return kAxisLetters.find(c) != std::string_view::npos && std::ranges::count(axes, c) == 1;
    };
    if (axes.size() == size.size() && std::ranges::all_of(axes, is_sound)) return axes;
  }
  if (size.size() <= 3) return size.size() == 2 ? "yx" : "zyx";
  const std::string axes = size.size() == 5 ? "tzyxc" : size[3] <= 4 ? "zyxc" : "tzyx";
  notes.push_back(fmt::format("the HDF5 array does not name its axes: they were taken for {}",
                              fmt::join(axes, ", ")));
  return axes;
}

/// `values` has a spacing for z, y and x, or for each of the array's axes of space in their order.
void SetSpacing(const std::vector<double>& values, const LengthUnit& unit, std::string axes,
                Geometry& geometry) {
  if (values.size() != axes.size())
    std::erase_if(axes, [](char c) { return c == 't' || c == 'c'; });
  if (values.size() == 3 && axes.size() != 3) axes = "zyx";
  if (values.size() != axes.size() || std::ranges::min(values) <= 0) return;
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t axis = kAxisLetters.find(axes[i]);
    if (axis < 3) geometry.to_patient.steps[axis][axis] = values[i] * unit.millimetres;
  }
  geometry.known = Geometry::Known::kSpacing;
  geometry.unit = unit.nearest;
}

void ReadSpacing(hid_t object, Array& array) {
  Geometry& geometry = array.info.geometry;
  if (const std::vector<double> spacing = NumbersOf(object, kSpacingKey); !spacing.empty()) {
    if (spacing.size() < 3 && array.axes.find('z') != std::string::npos) return;
    // This attribute is z first however the array is ordered.
    return SetSpacing(spacing, *ParseLengthUnit("um"), spacing.size() == 2 ? "yx" : "zyx",
                      geometry);
  }
  for (const char* key : {"voxel_size", "resolution", "spacing", "pixel_size"}) {
    const std::vector<double> spacing = NumbersOf(object, key);
    if (spacing.empty()) continue;
    if (const auto unit = ParseLengthUnit(TextOf(object, "unit") + TextOf(object, "units"))) {
      return SetSpacing(spacing, *unit, array.axes, geometry);
    }
    array.notes.push_back(fmt::format("the attribute {} has no known unit, and was not used", key));
  }
}

void Orient(const std::vector<double>& origin, const std::vector<double>& directions,
            Geometry& geometry) {
  const size_t axes = origin.size();
  if (geometry.known == Geometry::Known::kNothing || axes < 2 || directions.size() != axes * axes) {
    return;
  }
  for (size_t axis = 0; axis < std::min<size_t>(axes, 3); ++axis) {
    const double spacing = geometry.SpacingMm(axis);
    for (size_t row = 0; row < std::min<size_t>(axes, 3); ++row) {
      geometry.to_patient.steps[axis][row] = directions[axis * axes + row] * spacing;
    }
    geometry.to_patient.origin[axis] = origin[axis];
  }
  geometry.known = Geometry::Known::kPlacement;
}

/// ITK keeps the geometry in small arrays beside the voxels, x first.
void ReadItkGeometry(Array& array) {
  const auto numbers = [&](const std::string& name) {
    const Id values = OpenArray(array.file, "/ITKImage/0/" + name);
    if (!values.valid() || LiesElsewhere(values)) return std::vector<double>();
    const hssize_t count = H5Sget_simple_extent_npoints(Id(H5Dget_space(values)));
    std::vector<double> read(count > 0 && count <= 16 ? count : 0);
    if (!read.empty() &&
        H5Dread(values, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, read.data()) < 0) {
      RefuseDamaged();
    }
    return read;
  };
  const std::vector<double> spacing = numbers("Spacing");
  const size_t axes = spacing.size();
  if (axes < 2 || axes > kMaxAxes || array.size.size() - axes > 1) RefuseDamaged();
  const std::string grid(kAxisLetters.substr(0, axes));
  array.axes = std::string(grid.rbegin(), grid.rend()) + (array.size.size() > axes ? "c" : "");
  SetSpacing(spacing, {}, grid, array.info.geometry);
  Orient(numbers("Origin"), numbers("Directions"), array.info.geometry);
}

void ReadGeometry(hid_t id, Array& array) {
  Geometry& geometry = array.info.geometry;
  geometry = {.known = Geometry::Known::kNothing, .unit = Geometry::Unit::kUnstated};
  if (array.path == "/ITKImage/0/VoxelData") return ReadItkGeometry(array);
  array.axes = AxesOf(id, array.size, array.notes);
  ReadSpacing(id, array);
  if (geometry.known == Geometry::Known::kNothing) ReadSpacing(array.file, array);
  Orient(NumbersOf(id, kOriginKey), NumbersOf(id, kDirectionsKey), geometry);
  if (H5Aexists(id, kUnitKey) > 0) {
    geometry.unit = ParseLengthUnit(TextOf(id, kUnitKey)).value_or(LengthUnit()).nearest;
  }
  if (const auto step = NumbersOf(id, kTimeStepKey); !step.empty()) geometry.time_step_s = step[0];
}

}  // namespace

Id AccessWithinFile() {
  Id access(H5Pcreate(H5P_DATASET_ACCESS));
  const H5L_elink_traverse_t refuse = [](const char*, const char*, const char*, const char*,
                                         unsigned*, hid_t, void*) { return -1; };
  if (H5Pset_elink_cb(access, refuse, nullptr) < 0) throw std::runtime_error("HDF5 cannot start");
  return access;
}

Array FindArray(const std::filesystem::path& file, const std::string& path) {
  Array array{Id(H5Fopen(file.c_str(), H5F_ACC_RDONLY, FileAccess()))};
  if (!array.file.valid()) RefuseDamaged();
  array.path = path.empty()            ? OnlyVolume(array.file, array.notes)
               : path.starts_with('/') ? path
                                       : '/' + path;
  const Id id = OpenArray(array.file, array.path);
  if (!id.valid()) throw Refusal("the HDF5 file itself holds no array where --dataset says");
  if (LiesElsewhere(id)) {
    throw Refusal("the HDF5 array is virtual or stored in other files: save a copy that holds it");
  }
  const Id creation(H5Dget_create_plist(id));
  if (H5Pall_filters_avail(creation) <= 0) {
    throw Refusal("the HDF5 array's compression needs a plug-in: save it with gzip or with none");
  }
  array.size = SizeOf(id);
  const std::optional<VoxelType> type = TypeOf(id);
  if (!type || array.size.size() < 2 || array.size.size() > kAxisLetters.size()) {
    throw Refusal("the HDF5 array is not plain numbers along 2 to 5 axes");
  }
  if (H5Pget_layout(creation) == H5D_CHUNKED) {
    array.chunk.resize(array.size.size());
    if (H5Pget_chunk(creation, array.chunk.size(), array.chunk.data()) < 0) RefuseDamaged();
  }
  array.info.type = *type;
  array.legend = DecodeLegend(TextOf(id, kLegendKey));
  ReadGeometry(id, array);
  for (size_t i = 0; i < array.axes.size(); ++i) {
    const int axis = kAxisLetters.find(array.axes[i]);
    (axis < kMaxAxes ? array.info.shape.size[axis] : array.channels) = array.size[i];
    if (axis < kMaxAxes) {
      array.info.geometry.declared_axes = std::max(array.info.geometry.declared_axes, axis + 1);
    }
  }
  CheckPlausible(array.info, array.channels);
  return array;
}

}  // namespace tomoseg::hdf5
