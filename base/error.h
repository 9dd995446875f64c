#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace tomoseg {

/// A request that cannot be served as it stands. Any other exception is a fault of ours or of the
/// machine.
///
/// The message is one line that names the cause. It holds no file name and no identifier from a
/// file, since either may name a patient; `input` tells the client which of its files is meant.
class Refusal : public std::runtime_error {
 public:
  enum class Kind {
    kInvalid,      ///< The input or a parameter is wrong.
    kTooLarge,     ///< The input is past a limit, or the queue is full.
    kNotFound,     ///< The job or blob does not exist for this caller.
    kUnsupported,  ///< The request is sound, but not for this server or this job's state.
    kBusy,         ///< The same request may succeed later.
  };

  explicit Refusal(const std::string& message) : Refusal(Kind::kInvalid, message) {}
  Refusal(Kind kind, const std::string& message, std::string input = {})
      : std::runtime_error(message), kind_(kind), input_(std::move(input)) {}

  Kind kind() const { return kind_; }
  /// The role of the input at fault ("image", "seeds"), or empty.
  const std::string& input() const { return input_; }

 private:
  Kind kind_;
  std::string input_;
};

/// Runs `work`, and lays any refusal that names no input at the door of `input`.
template <typename Work>
auto Concerning(const std::string& input, const Work& work) {
  try {
    return work();
  } catch (const Refusal& refusal) {
    if (!refusal.input().empty()) throw;
    throw Refusal(refusal.kind(), refusal.what(), input);
  }
}

}  // namespace tomoseg
