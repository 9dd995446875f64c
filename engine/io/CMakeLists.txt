find_package(ITK REQUIRED COMPONENTS ITKNIFTI ITKNrrdIO ITKMetaIO)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
find_package(PNG REQUIRED)

tomoseg_library(
  io
  SOURCES byte_stream.cc meta_image.cc nifti.cc nrrd.cc png.cc volume_file.cc
  PUBLIC tomoseg_core
  PRIVATE ${ITK_LIBRARIES} PkgConfig::ISAL PNG::PNG)
target_include_directories(tomoseg_io SYSTEM PRIVATE ${ITK_INCLUDE_DIRS})
