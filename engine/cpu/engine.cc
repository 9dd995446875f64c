#include "engine/cpu/engine.h"

#include "engine/cpu/executor.h"
#include "engine/cpu/walks.h"
#include "engine/methods/engine_on.h"

namespace tomoseg {
namespace {

class CpuEngine final : public EngineOn<CpuExecutor> {
 public:
  std::string Hardware() const override { return WalkInstructionSet(); }
  std::unique_ptr<Network> MakeNetwork() override { return MakeCpuNetwork(); }
};

}  // namespace

std::unique_ptr<Engine> MakeCpuEngine() { return std::make_unique<CpuEngine>(); }

}  // namespace tomoseg
