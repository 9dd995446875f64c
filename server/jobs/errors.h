#pragma once

#include <exception>

#include "tomoseg/v1/job.pb.h"

namespace tomoseg {

/// The one place where exceptions become gRPC status codes, for calls and for jobs.
v1::Error ToError(const std::exception& exception);

bool IsFullDisk(const std::exception& exception);

/// Whether the input was to blame for a job's error.
bool IsRefusal(const v1::Error& error);

}  // namespace tomoseg
