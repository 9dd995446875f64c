find_package(ITK REQUIRED COMPONENTS ITKNIFTI ITKNrrdIO ITKMetaIO)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
# Debian's CMake package for libzip insists on its command-line tools.
pkg_check_modules(LibZip REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(HDF5 REQUIRED IMPORTED_TARGET hdf5>=1.10.7)
find_package(PNG REQUIRED)

tomoseg_library(archive SOURCES archive.cc zip_writer.cc PUBLIC tomoseg_core
                PRIVATE tomoseg_dicom_signature PkgConfig::LibZip)

tomoseg_library(
  io
  SOURCES byte_stream.cc formats.cc grid.cc legend_text.cc open_volume.cc stored_volume.cc text.cc
          label_body.cc units.cc volume_writer.cc
          amira.cc amira_codecs.cc amira_header.cc amira_materials.cc
          hdf5_array.cc hdf5_library.cc hdf5_reader.cc hdf5_writer.cc
          mrc_reader.cc mrc_writer.cc slicer.cc slicer_layers.cc
          meta_image.cc nifti.cc nrrd.cc png.cc raw.cc
  PUBLIC tomoseg_core
  PRIVATE tomoseg_archive tomoseg_dicom_signature ${ITK_LIBRARIES} PkgConfig::HDF5 PkgConfig::ISAL
          PkgConfig::LibZip PNG::PNG)
target_include_directories(tomoseg_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
add_subdirectory(stacks)
