#include "engine/ops/phantom.h"
#include "server/worker/kinds.h"

namespace tomoseg {

void MakeExample(Task& task) {
  const Phantom phantom = MakePhantom();
  task.WriteOutput("image", phantom.image.View());
  task.WriteOutput("seeds", phantom.seeds.View());
  task.WriteOutput("truth", phantom.truth.View());
}

}  // namespace tomoseg
