find_package(ITK REQUIRED COMPONENTS ITKNIFTI ITKNrrdIO ITKMetaIO)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
find_package(PNG REQUIRED)

tomoseg_library(
  io
  SOURCES byte_stream.cc formats.cc grid.cc legend_text.cc open_volume.cc stored_volume.cc text.cc
          units.cc volume_writer.cc
          meta_image.cc nifti.cc nrrd.cc png.cc raw.cc
  PUBLIC tomoseg_core
  PRIVATE tomoseg_dicom_signature ${ITK_LIBRARIES} PkgConfig::ISAL PkgConfig::ZIP PNG::PNG)
target_include_directories(tomoseg_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
