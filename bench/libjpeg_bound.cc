// The libjpeg bound: threads that do nothing but libjpeg-turbo's cropped decode of the training recipe's crops, from
// memory. For each line of input that holds a number of seconds, it runs that long and prints images a second.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <thread>
#include <vector>

// This needs <cstdio> first.
#include <jpeglib.h>

#include "dlfeed/dlfeed.h"
#include "image/decode.h"

namespace {

using Clock = std::chrono::steady_clock;
using Crop = dlfeed::transforms::RandomResizedCrop::Crop;

struct Photo {
  std::vector<std::byte> file;
  dlfeed::transforms::Size size;
};

std::vector<Photo> load_photos(const dlfeed::Dataset& dataset) {
  std::vector<Photo> photos;
  const dlfeed::Limits limits;
  const std::size_t field = dataset.schema().position_of("image");
  std::vector<dlfeed::Value> values(dataset.schema().fields.size());
  dlfeed::Scratch scratch;
  for (std::uint64_t index = 0; index < dataset.size(); ++index, scratch.reset()) {
    dlfeed::ReadContext context = {.index = index, .wanted = {&field, 1}, .values = values, .scratch = scratch};
    dataset.read(context);
    const auto file = values[field].data();
    const dlfeed::image::Encoded encoded(file, limits);
    if (&encoded.codec() == &dlfeed::image::kJpeg) photos.push_back({{file.begin(), file.end()}, encoded.size()});
  }
  if (photos.empty()) throw dlfeed::Error("The dataset holds no JPEG.");
  return photos;
}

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

/// `place` counts on from call to call, so that crops are drawn anew, as they are in a loader's epochs.
double images_a_second(const std::vector<Photo>& photos, int threads, double seconds,
                       std::atomic<std::uint64_t>& place) {
  const dlfeed::transforms::RandomResizedCrop step(224);
  const std::uint64_t first = place;
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&] { return std::chrono::duration<double>(Clock::now() - start).count(); };
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    workers.emplace_back([&] {
      std::vector<JSAMPLE> memory;
      while (elapsed() < seconds) {
        const std::uint64_t mine = place++;
        const Photo& photo = photos[mine % photos.size()];
        dlfeed::Rng rng{mine};
        decode(photo, step.draw(photo.size, rng), memory);
      }
    });
  }
  workers.clear();
  return static_cast<double>(place - first) / elapsed();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: libjpeg-bound DATASET THREADS\n";
    return 2;
  }
  const std::vector<Photo> photos = load_photos(*dlfeed::open(argv[1]));
  const int threads = std::stoi(argv[2]);
  std::atomic<std::uint64_t> place = 0;
  std::cout << "ready" << std::endl;
  for (double seconds = 0; std::cin >> seconds;) {
    constexpr double kWarmUp = 0.3;
    images_a_second(photos, threads, kWarmUp, place);
    std::cout << images_a_second(photos, threads, seconds, place) << std::endl;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
