find_package(DCMTK REQUIRED CONFIG)
find_package(PkgConfig REQUIRED)
# Debian's CMake package for OpenJPEG insists on its command-line tools.
pkg_check_modules(OpenJpeg REQUIRED IMPORTED_TARGET GLOBAL libopenjp2>=2.5)
# No program may link DCMTK::dcmjpls beside this: its older CharLS exports the same names.
pkg_check_modules(CharLs REQUIRED IMPORTED_TARGET GLOBAL charls>=2.2)

# Apart, for those who only need to tell DICOM from other files.
tomoseg_library(dicom_signature SOURCES signature.cc PUBLIC tomoseg_base)

tomoseg_library(
  dicom
  SOURCES capture.cc codecs.cc dicom_file.cc frame_attributes.cc frame_decoder.cc grid.cc
          instance.cc item.cc jpeg2000.cc measurement_report.cc new_object.cc own_objects.cc
          resampler.cc seg_file.cc seg_layout.cc seg_volume.cc seg_writer.cc segment.cc series.cc
          skipped.cc source_slices.cc stack.cc subject.cc upload.cc
          upload_segmentations.cc volume.cc
  PUBLIC tomoseg_core tomoseg_archive tomoseg_dicom_signature
  PRIVATE tomoseg_cpu_executor tomoseg_ops DCMTK::dcmdata DCMTK::dcmjpeg PkgConfig::CharLs
          PkgConfig::OpenJpeg)
# Lets the loops that test for NaN be vectorised. It changes no result.
target_compile_options(tomoseg_dicom PRIVATE -fno-trapping-math)
set_property(SOURCE new_object.cc PROPERTY COMPILE_DEFINITIONS TOMOSEG_VERSION="${PROJECT_VERSION}")
