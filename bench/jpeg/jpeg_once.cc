// Decodes the middle two fifths of each JPEG once, in one way, for `arm_instructions.sh` to count. The way `none` does
// only what all have in common.

#include <fstream>
#include <iostream>
#include <sstream>

#include "bench/jpeg/discard.h"
#include "image/decode.h"
#include "image/jpeg/decoder.h"

namespace {

using namespace dlfeed;
using namespace dlfeed::image;

void decode_once(Bytes file, std::string_view way) {
  const Limits limits;
  Scratch scratch;
  Discard sink;
  const auto [width, height, is_slow] = kJpeg.read_info(file);
  const Size size = {static_cast<int>(height), static_cast<int>(width)};
  const Rect middle = {size.width * 7 / 40, size.height * 7 / 40, size.width * 26 / 40, size.height * 26 / 40};
  DecodeJob job = {file, size, middle, DecodeMode::kRgb, limits, scratch, &sink};
  const Bytes index = jpeg::survey(file, scratch).seek_index;
  if (way == "indexed") job.aids.stored_index = index;
  if (way != "none") way == "libjpeg" ? decode_with_libjpeg(job) : kJpeg.decode(job);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: jpeg-once none|libjpeg|indexed|scanned JPEG...\n";
    return 2;
  }
  for (const char* const path : std::span(argv, argc).subspan(2)) {
    std::ostringstream file;
    file << std::ifstream(path).rdbuf();
    decode_once(bytes_of(file.view()), argv[1]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
