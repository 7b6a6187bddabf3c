#include "image/jpeg/stuffing.h"

#include <algorithm>

namespace dlfeed::image::jpeg {

Unstuffed unstuff(const std::uint8_t* in, std::size_t count, std::uint8_t* out) {
  std::size_t read = 0;
  std::size_t written = 0;
  while (read < count) {
    const std::uint8_t byte = in[read];
    if (byte == 0xFF && (read + 1 == count || in[read + 1] != 0)) break;
    out[written++] = byte;
    read += byte == 0xFF ? 2 : 1;
  }
  return {read, written};
}

std::size_t count_stuffing(const std::uint8_t* in, std::size_t count) {
  return static_cast<std::size_t>(std::count(in, in + count, 0xFF));
}

}  // namespace dlfeed::image::jpeg
