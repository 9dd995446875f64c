find_package(OpenSSL REQUIRED)
tomoseg_library(base SOURCES file.cc sha256.cc process.cc tls_files.cc PRIVATE OpenSSL::Crypto)
