#include "server/supervisor/machine.h"

#include <sys/wait.h>
#include <unistd.h>

#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

#include "base/file.h"
#include "base/process.h"

namespace tomoseg {

std::vector<int64_t> FindGpus() {
  auto [reading, writing] = MakePipe();
  const pid_t pid = Spawn({SiblingProgram("tomoseg-worker"), "--list-gpus"},
                          {{STDOUT_FILENO, writing.descriptor()}});
  writing = {};
  std::istringstream lines(ReadToEnd(reading));
  int status = 0;
  if (waitpid(pid, &status, 0) != pid || status != 0) {
    throw std::runtime_error("tomoseg-worker could not list the GPUs");
  }
  return {std::istream_iterator<int64_t>(lines), {}};
}

}  // namespace tomoseg
