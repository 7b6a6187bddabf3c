#pragma once

#include <memory>

#include "samplers/layout.h"
#include "samplers/schedule.h"
#include "samplers/share.h"

namespace dlfeed::samplers {

/// What one rank is dealt of a global order, from some position on. Starting costs the same anywhere.
struct Hand {
  std::unique_ptr<Schedule> batches(const Batching& batching) const;
  std::unique_ptr<Order> indices() const;

  Share share(std::uint64_t places) const {
    return {places, shuffles ? layout->steps_together : 0, start, ranks, tail};
  }
  Position at(std::uint64_t place) const {
    Position reached = start;
    reached.place = place;
    return reached;
  }

  std::shared_ptr<const Layout> layout;
  bool shuffles;
  Position start;
  Ranks ranks;
  Tail tail;
};

}  // namespace dlfeed::samplers
