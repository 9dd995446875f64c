#include "engine/ops/phantom.h"
#include "server/worker/kinds.h"
#include "server/worker/outputs.h"

namespace tomoseg {

void MakeExample(Task& task) {
  const Phantom phantom = MakePhantom();
  WriteOutput(task, "image", phantom.image.View());
  WriteOutput(task, "seeds", phantom.seeds.View(), Legend());
  WriteOutput(task, "truth", phantom.truth.View(), Legend());
}

}  // namespace tomoseg
