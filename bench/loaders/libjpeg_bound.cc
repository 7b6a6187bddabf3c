// The libjpeg bound: threads that do nothing but libjpeg-turbo's cropped decode of the training recipe's crops, from
// memory. For each line of input that holds a number of seconds, it runs that long and prints images a second.

#include <algorithm>
#include <cstdio>
#include <iostream>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "bench/shared/photos.h"
#include "bench/shared/serve.h"
#include "dlfeed/dlfeed.h"

namespace {

using Crop = dlfeed::transforms::RandomResizedCrop::Crop;

/// As little as libjpeg-turbo allows: not even the columns of context that exact pixels need. Every row goes to the
/// same place, which stays in the cache; its odd address keeps the library from storing past the cache.
void decode(const Photo& photo, const Crop& crop, std::vector<JSAMPLE>& memory) {
  jpeg_decompress_struct info{};
  jpeg_error_mgr errors{};
  info.err = jpeg_std_error(&errors);
  errors.emit_message = [](j_common_ptr /*info*/, int /*level*/) {};
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, reinterpret_cast<const unsigned char*>(photo.file.data()), photo.file.size());
  jpeg_read_header(&info, TRUE);
  if (info.num_components != 4) info.out_color_space = JCS_RGB;
  jpeg_start_decompress(&info);
  auto left = static_cast<JDIMENSION>(crop.left);
  auto width = static_cast<JDIMENSION>(crop.width);
  jpeg_crop_scanline(&info, &left, &width);
  if (crop.top > 0) jpeg_skip_scanlines(&info, static_cast<JDIMENSION>(crop.top));

  memory.resize(std::max<std::size_t>(memory.size(), std::size_t{4} * width + 8));
  std::array<JSAMPROW, 16> rows{};
  rows.fill(memory.data() + 8);
  for (auto left_to_read = static_cast<JDIMENSION>(crop.height); left_to_read > 0;) {
    left_to_read -= jpeg_read_scanlines(&info, rows.data(), std::min<JDIMENSION>(left_to_read, rows.size()));
  }
  jpeg_destroy_decompress(&info);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: libjpeg-bound DATASET THREADS\n";
    return 2;
  }
  const std::vector<Photo> photos = load_photos(*dlfeed::open(argv[1]));
  const dlfeed::transforms::RandomResizedCrop step(224);
  serve(std::stoi(argv[2]), [&](std::uint64_t place) {
    thread_local std::vector<JSAMPLE> memory;
    const Photo& photo = photos[place % photos.size()];
    dlfeed::Rng rng{place};
    decode(photo, step.draw(photo.size, rng), memory);
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
