// The entry points for libFuzzer, which scripts/fuzz builds and runs.

#include "base/file.h"
#include "tests/engine/io/fuzz/target.h"

/// Starts the corpus, which is the folder that the first argument names.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  if (*argc < 2 || !std::filesystem::is_directory((*argv)[1])) return 0;
  int number = 0;
  for (const std::string& file : tomoseg::SoundFiles()) {
    const auto path = std::filesystem::path((*argv)[1]) / std::to_string(number++);
    tomoseg::File::Create(path).Append(tomoseg::AsBytes(file));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tomoseg::ReadOrRefuse({data, size});
  return 0;
}
