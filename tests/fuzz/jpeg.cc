// An input is a JPEG, then edits to its seek index, and then one byte that counts those.

#include "tests/image/jpeg_checks.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dlfeed;
  if (size == 0 || data[size - 1] >= size) return 0;
  const Bytes input = std::as_bytes(std::span(data, size - 1));
  const Bytes edits = input.last(data[size - 1]);
  // A copy, so that the sanitizer sees a read beyond the file's end.
  const std::vector file(input.begin(), input.end() - static_cast<std::ptrdiff_t>(edits.size()));
  image::jpeg::check_any_file(file, edits, image::jpeg::usable_kernels());
  return 0;
}
