#pragma once

#include <gmock/gmock.h>

#include <string>

#include "base/error.h"

namespace tomoseg {

/// Matches a callable that throws a Refusal whose message holds `cause`.
inline auto IsRefused(const std::string& cause) {
  return testing::ThrowsMessage<Refusal>(testing::HasSubstr(cause));
}

}  // namespace tomoseg
