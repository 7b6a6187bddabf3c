// Times one thread on each way of decoding a JPEG, for the training recipe's crops from memory. Passes alternate, and
// it prints the median microseconds an image, for the decode alone and with the resampling to floats.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "bench/jpeg/discard.h"
#include "bench/shared/photos.h"
#include "image/jpeg/decoder.h"
#include "image/resample_bytes.h"

namespace {

using namespace dlfeed;
using namespace dlfeed::image;

constexpr int kSide = 224;

class Memory final : public detail::SeekMemory {
 public:
  Bytes recall(std::uint64_t file_checksum, Scratch& /*scratch*/) const override { return indices_[file_checksum]; }
  void remember(std::uint64_t file_checksum, Bytes index) const override {
    indices_[file_checksum].assign(index.begin(), index.end());
  }

 private:
  mutable std::map<std::uint64_t, std::vector<std::byte>> indices_;
};

struct Way {
  const char* name;
  bool is_ours;
  bool has_index;
  const Memory* memory;
};

class Timer {
 public:
  explicit Timer(const Dataset& dataset) : photos_(load_photos(dataset)) {
    for (const Photo& photo : photos_) {
      const Bytes index = jpeg::survey(photo.file, scratch_).seek_index;
      indices_.emplace_back(index.begin(), index.end());
      scratch_.reset();
    }
  }

  double microseconds(const Way& way, bool resamples, std::uint64_t pass) {
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < photos_.size(); ++i, scratch_.reset()) decode(i, way, resamples, {pass, i});
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(photos_.size());
  }

 private:
  void decode(std::size_t i, const Way& way, bool resamples, Rng rng) {
    const Photo& photo = photos_[i];
    const auto crop = transforms::RandomResizedCrop(kSide).draw(photo.size, rng);
    DecodeJob job = {photo.file,       photo.size, {crop.left, crop.top, crop.width, crop.height},
                     DecodeMode::kRgb, limits_,    scratch_};
    job.aids = {.stored_index = way.has_index ? indices_[i] : Bytes(), .memory = way.memory};
    const auto decode_into = [&](RowSink&& sink) {
      job.sink = &sink;
      if (!way.is_ours || !jpeg::decode(job, *jpeg::chosen_kernels())) decode_with_libjpeg(job);
    };
    if (!resamples) return decode_into(Discard());

    Geometry geometry({crop.height, crop.width});
    geometry.filter = Filter::kBilinear;
    geometry.x.resize(kSide);
    geometry.y.resize(kSide);
    constexpr std::array kOnes = {1.0F, 1.0F, 1.0F};
    const Target target = {batch_.data() + i % kBatchSize * kImageBytes, DType::kFloat32, true, kOnes, kOnes};
    decode_into(ByteResampler(3, Resampling(geometry, scratch_), target, chosen_kernels(), scratch_));
  }

  static constexpr std::size_t kBatchSize = 256;
  static constexpr std::size_t kImageBytes = sizeof(float) * 3 * kSide * kSide;

  std::vector<Photo> photos_;
  std::vector<std::vector<std::byte>> indices_;
  Limits limits_;
  Scratch scratch_;
  Scratch batch_memory_;
  std::span<std::byte> batch_ = batch_memory_.allocate(kBatchSize * kImageBytes);
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3 || jpeg::chosen_kernels() == nullptr) {
    std::cerr << "usage: jpeg-speed DATASET [libjpeg|indexed|remembered|scanned], with our decoder on\n";
    return 2;
  }
  constexpr std::uint64_t kPasses = 9;
  Timer timer(*open(argv[1]));
  const Memory memory;
  std::vector<Way> ways = {{"libjpeg", false, false, nullptr},
                           {"indexed", true, true, nullptr},
                           {"remembered", true, false, &memory},
                           {"scanned", true, false, nullptr}};
  if (argc == 3) std::erase_if(ways, [&](const Way& way) { return way.name != std::string_view(argv[2]); });

  std::vector<std::array<std::array<double, kPasses>, 2>> times(ways.size());
  for (std::uint64_t pass = 0; pass < kPasses; ++pass) {
    for (std::size_t way = 0; way < ways.size(); ++way) {
      for (const bool resamples : {false, true})
        times[way][resamples][pass] = timer.microseconds(ways[way], resamples, pass);
    }
  }
  fmt::print("{:10}  decoded  resampled\n", jpeg::chosen_kernels()->name);
  for (std::size_t way = 0; way < ways.size(); ++way) {
    for (auto& passes : times[way]) std::ranges::sort(passes);
    fmt::print("{:10}  {:7.0f}  {:9.0f}\n", ways[way].name, times[way][0][kPasses / 2], times[way][1][kPasses / 2]);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
