#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "dlfeed/sampler.h"

namespace dlfeed {

/// Which pieces of which documents each row of a packed dataset holds. It never changes.
class Packing {
 public:
  struct Piece {
    std::uint64_t document;
    /// The length of the whole document.
    std::uint64_t of_length;
    std::uint64_t start;
    std::uint64_t length;
  };

  virtual ~Packing() = default;
  virtual std::uint64_t rows() const = 0;
  /// No piece is empty.
  virtual void for_each_piece(std::uint64_t row, const std::function<void(const Piece&)>& visit) const = 0;
};

/// The documents end to end in that order, cut wherever a row ends.
std::unique_ptr<Packing> pack_end_to_end(const std::vector<std::uint64_t>& lengths, std::shared_ptr<const Order> order,
                                         std::uint64_t row_length);

/// Best fit decreasing: from the longest document down, each goes to the fullest row that has room for it. Those of one
/// length are taken in that order. One that is too long fills rows of its own, and only its rest is fitted.
std::unique_ptr<Packing> pack_by_best_fit(std::vector<std::uint64_t> lengths, const Order& order,
                                          std::uint64_t row_length);

}  // namespace dlfeed
