#include "dlfeed/shape.h"

#include "core/fail.h"

namespace dlfeed {

void Shape::push_back(std::int64_t length) {
  if (rank_ == kMaxRank) fail<ArgumentError>("An array, or a batch of them, can have at most {} axes.", kMaxRank);
  lengths_[rank_++] = length;
}

std::size_t Shape::elements() const {
  // Low enough that a count of bytes cannot overflow either.
  constexpr std::size_t kMost = std::size_t{1} << 56;
  std::size_t product = 1;
  for (const std::int64_t length : *this) {
    if (length < 0 || __builtin_mul_overflow(product, static_cast<std::size_t>(length), &product) || product > kMost) {
      fail<ArgumentError>("No array can have the shape {}.", to_string(*this));
    }
  }
  return product;
}

std::string to_string(const Shape& shape) {
  std::string lengths;
  for (const std::int64_t length : shape) {
    if (!lengths.empty()) lengths += ", ";
    lengths += length == kVaries ? "None" : std::to_string(length);
  }
  return fmt::format("({}{})", lengths, shape.size() == 1 ? "," : "");
}

}  // namespace dlfeed
