find_package(DCMTK REQUIRED CONFIG)
find_package(nlohmann_json REQUIRED)

tomoseg_test(
  dicom
  SOURCES geometry_test.cc image.cc objects_test.cc pixels_test.cc public_cases_test.cc
          upload_test.cc
  LIBRARIES tomoseg_dicom DCMTK::dcmjpeg PkgConfig::CharLs PkgConfig::LibZip
            PkgConfig::OpenJpeg nlohmann_json::nlohmann_json)
