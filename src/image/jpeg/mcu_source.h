#pragma once

#include <cstdint>
#include <functional>

namespace dlfeed::image::jpeg {

/// Decoded MCUs of one row: for each block 64 coefficients in zigzag order.
struct Stretch {
  int row;
  int column;
  int mcus;
  std::int16_t* coefficients;
};

/// Entropy-decodes a rectangle of MCUs, from the top down.
class McuSource {
 public:
  /// Takes a stretch, and leaves its coefficients zero. It returns false to decline the file.
  using Take = std::function<bool(const Stretch&)>;

  /// Gives the rows from `top` to before `bottom` as stretches, in any order. Those may start left of the rectangle.
  /// Each call goes on where the last one ended. It returns false to decline the file.
  virtual bool decode(int top, int bottom, const Take& take) = 0;

 protected:
  ~McuSource() = default;
};

}  // namespace dlfeed::image::jpeg
