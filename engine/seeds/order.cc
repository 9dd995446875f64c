#include "engine/seeds/order.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <iterator>

namespace tomoseg {
namespace {

constexpr auto kOrder = [](Seed a, Seed b) { return ComesBefore(a, b); };

}  // namespace

OrderedSeeds::OrderedSeeds(std::span<const Seed> seeds) : given_(seeds) {
  if (std::ranges::is_sorted(seeds, kOrder)) return;
  copy_.assign(seeds.begin(), seeds.end());
  tbb::parallel_sort(copy_, kOrder);
}

std::vector<Seed> Without(const OrderedSeeds& a, const OrderedSeeds& b) {
  std::vector<Seed> rest;
  std::ranges::set_difference(*a, *b, std::back_inserter(rest), kOrder);
  return rest;
}

}  // namespace tomoseg
