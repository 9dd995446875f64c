#include "server/jobs/errors.h"

#include <grpc/status.h>

#include <new>
#include <system_error>

#include "base/error.h"
#include "server/store/connection.h"

namespace tomoseg {
namespace {

grpc_status_code CodeOf(Refusal::Kind kind) {
  switch (kind) {
    case Refusal::Kind::kInvalid:
      return GRPC_STATUS_INVALID_ARGUMENT;
    case Refusal::Kind::kTooLarge:
      return GRPC_STATUS_RESOURCE_EXHAUSTED;
    case Refusal::Kind::kNotFound:
      return GRPC_STATUS_NOT_FOUND;
    case Refusal::Kind::kUnsupported:
      return GRPC_STATUS_FAILED_PRECONDITION;
    case Refusal::Kind::kBusy:
      return GRPC_STATUS_ABORTED;
  }
  return GRPC_STATUS_INTERNAL;
}

}  // namespace

bool IsFullDisk(const std::exception& exception) {
  const auto* system = dynamic_cast<const std::system_error*>(&exception);
  return system != nullptr &&
         (system->code().value() == ENOSPC || system->code().value() == EDQUOT);
}

v1::Error ToError(const std::exception& exception) {
  v1::Error error;
  error.set_code(GRPC_STATUS_INTERNAL);
  error.set_message(exception.what());
  if (const auto* refusal = dynamic_cast<const Refusal*>(&exception)) {
    error.set_code(CodeOf(refusal->kind()));
    error.set_input(refusal->input());
  } else if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr) {
    error.set_code(GRPC_STATUS_RESOURCE_EXHAUSTED);
    error.set_message("the server ran out of memory");
  } else if (dynamic_cast<const Unavailable*>(&exception) != nullptr) {
    error.set_code(GRPC_STATUS_UNAVAILABLE);
    error.set_message("the server cannot use its database just now: try again later");
  } else if (IsFullDisk(exception)) {
    error.set_code(GRPC_STATUS_RESOURCE_EXHAUSTED);
    error.set_message("the server's disk is full");
  }
  return error;
}

bool IsRefusal(const v1::Error& error) {
  return error.code() != GRPC_STATUS_INTERNAL && error.code() != GRPC_STATUS_UNAVAILABLE;
}

}  // namespace tomoseg
