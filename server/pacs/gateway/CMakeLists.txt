find_package(DCMTK REQUIRED CONFIG)
find_package(OpenSSL REQUIRED)

tomoseg_program(
  tomoseg-gateway
  SOURCES association.cc
          courier.cc
          fetcher.cc
          header.cc
          incoming_file.cc
          listener.cc
          main.cc
          receiver.cc
          retrieval.cc
          tls.cc
  LIBRARIES tomoseg_pacs tomoseg_dicom DCMTK::dcmnet DCMTK::dcmtls OpenSSL::SSL spdlog::spdlog)
