#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <utility>

#include "engine/core/host_buffer.h"
#include "engine/core/shape.h"

namespace tomoseg {

/// A device's array of T, with data() and size(). Only code that the executor runs may follow the
/// pointer.
template <typename E, typename T>
using BufferOf = E::template Buffer<T>;

/// What a method needs from a device. Methods are templates over an executor and hold every rule;
/// an executor holds none. Work runs in the order it was asked for, and may still be running when
/// ForEach returns; ToHost and Read wait for it.
template <typename E>
concept Executor = requires(E& executor, BufferOf<E, uint32_t> buffer, uint32_t* address,
                            std::span<const uint32_t> host, void (*body)(int64_t),
                            void (*voxel_body)(int, int, int, int64_t)) {
  /// A zeroed array.
  { executor.template Allocate<uint32_t>(int64_t{}) } -> std::same_as<BufferOf<E, uint32_t>>;
  /// Host data where the device can read it. `host` must outlive the result.
  { executor.Borrow(host).data() } -> std::convertible_to<const uint32_t*>;
  /// Gives up an array in exchange for its contents.
  { executor.ToHost(std::move(buffer)) } -> std::same_as<HostBuffer<uint32_t>>;
  /// The value at one address.
  { executor.Read(address) } -> std::same_as<uint32_t>;
  /// Calls `body(i)` for each i below a count, in any order and in parallel.
  executor.ForEach(int64_t{}, body);
  /// The same with `body(x, y, z, index)` for each voxel of a 2D or 3D shape. No call may read what
  /// another writes, except through Atomics, so that a CPU can make a row's calls as vectors.
  executor.ForEachVoxel(Shape{}, voxel_body);
  /// For use inside `body`, on 32- and 64-bit unsigned integers. Both return the old value.
  E::Atomics::Add(address, 1U);
  E::Atomics::Exchange(address, 1U);
};

}  // namespace tomoseg
