#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dlfeed/dlfeed.h"
#include "image/encode.h"

/// A user's own dataset. The field `x` is the index; `on_read` may stall or throw.
class Numbers : public dlfeed::Dataset {
 public:
  explicit Numbers(std::uint64_t size, std::function<void(std::uint64_t)> on_read = {})
      : size_(size), on_read_(std::move(on_read)) {}

  std::uint64_t size() const override { return size_; }
  const dlfeed::Schema& schema() const override { return schema_; }
  void read(dlfeed::ReadContext& context) const override {
    if (on_read_) on_read_(context.index);
    context.values[0] = dlfeed::Value::scalar(static_cast<std::int64_t>(context.index), context.scratch);
  }

 private:
  std::uint64_t size_;
  std::function<void(std::uint64_t)> on_read_;
  dlfeed::Schema schema_{.fields = {{.name = "x", .dtype = dlfeed::DType::kInt64}}};
};

inline dlfeed::DatasetPtr numbers(std::uint64_t size, std::function<void(std::uint64_t)> on_read = {}) {
  return std::make_shared<Numbers>(size, std::move(on_read));
}

inline dlfeed::image::Canvas noise(dlfeed::image::Size size, int channels, dlfeed::Rng& rng, dlfeed::Scratch& scratch) {
  using dlfeed::image::Color;
  const Color color = channels == 1 ? Color::kGrey : channels == 3 ? Color::kRgb : Color::kUnknown;
  const dlfeed::image::Canvas canvas(size, {.channels = channels, .color = color}, scratch);
  // Much black and white, so that a cubic overshoots at both ends.
  for (std::byte& byte : canvas.bytes) byte = static_cast<std::byte>(rng.chance(0.5) ? rng.next() : 255 * rng.below(2));
  return canvas;
}

/// JPEGs of different sizes, each with its index as label.
inline dlfeed::DatasetPtr write_photos(const std::filesystem::path& path, int count) {
  dlfeed::Writer writer(path);
  dlfeed::Scratch scratch;
  dlfeed::Rng rng{1};
  for (int i = 0; i < count; ++i, scratch.reset()) {
    const auto jpeg = dlfeed::image::encode_jpeg(noise({40 + i % 23, 70 - i % 17}, 3, rng, scratch), 80, 1, scratch);
    writer.write({{"image", dlfeed::Value::image(jpeg)}, {"label", dlfeed::Value::scalar(std::int64_t{i}, scratch)}});
  }
  writer.commit();
  return dlfeed::open(path);
}

inline dlfeed::Steps training_steps(int size) {
  namespace T = dlfeed::transforms;
  return {T::RandomResizedCrop(size), T::RandomHorizontalFlip(), T::Normalize({0.5}, {0.25})};
}

using Values = std::vector<std::int64_t>;

inline Values values_of(const dlfeed::Batch& batch, const std::string& field = "x") {
  const auto values = batch[field].as<std::int64_t>();
  return {values.begin(), values.end()};
}

/// One whole iteration.
inline Values values_of(dlfeed::Loader& loader, const std::string& field = "x") {
  Values all;
  for (const dlfeed::Batch& batch : loader) {
    for (const std::int64_t value : values_of(batch, field)) all.push_back(value);
  }
  return all;
}

/// Equal only for batches that are the same byte for byte.
inline std::string content_of(const dlfeed::Batch& batch) {
  std::string content;
  for (const dlfeed::Batch::Entry& entry : batch) {
    content += entry.name + to_string(entry.tensor->shape());
    content += dlfeed::text_of(entry.tensor->data());
  }
  return content;
}
