#pragma once

#include <cstddef>
#include <cstdint>

/// In the file, a 0 is stuffed in after each 0xFF of the stream, so that 0xFF and any other byte can be a marker.
namespace dlfeed::image::jpeg {

struct Unstuffed {
  std::size_t read;
  std::size_t written;
};

/// Copies bytes less the stuffed ones, and stops before a marker, or before a 0xFF that comes last. `out` has room for
/// `count`.
Unstuffed unstuff(const std::uint8_t* in, std::size_t count, std::uint8_t* out);

/// How many bytes were stuffed in among these unstuffed ones. A kernel may read 64 more.
std::size_t count_stuffing(const std::uint8_t* in, std::size_t count);

}  // namespace dlfeed::image::jpeg
