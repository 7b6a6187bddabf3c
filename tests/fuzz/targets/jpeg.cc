#include "tests/fuzz/target.h"
#include "tests/image/jpeg_checks.h"

namespace dlfeed::fuzz {

// A JPEG, then edits to its seek index, and then one byte that counts those.
bool jpeg(Bytes input) {
  if (input.empty()) return false;
  const auto count = std::to_integer<std::size_t>(input.back());
  input = input.first(input.size() - 1);
  if (count > input.size()) return false;
  // A copy, so that the sanitizer sees a read beyond the file's end.
  const std::vector file(input.begin(), input.end() - static_cast<std::ptrdiff_t>(count));
  return image::jpeg::check_any_file(file, input.last(count), image::jpeg::usable_kernels());
}

// A forged index, and its JPEG.
bool seek_index(Bytes input) {
  using namespace image::jpeg;
  const auto parts = parts_of(input, 2);
  const Bytes index = parts[0];
  const Bytes file = parts[1];
  Rng rng{checksum(input)};
  const BlindChecksums blind;
  static Scratch scratch;
  scratch.reset();
  const std::optional<Header> header = read_header(file);
  if (!header || static_cast<std::uint64_t>(header->width) * header->height > kLimits.pixels) return false;
  if (!unseal(index, 0, *header, scratch)) return false;

  const image::Size size = {header->height, header->width};
  JpegStats stats;
  const Kernels& kernels = *usable_kernels()[rng.below(usable_kernels().size())];
  region_by_us(file, size, random_region(size, rng), {.stored_index = index}, kernels, rng.chance(0.5), scratch,
               &stats);
  return stats.indexed != 0;
}

}  // namespace dlfeed::fuzz
