#include <algorithm>
#include <array>

#include "dlfeed/dlfeed.h"
#include "tests/support/catch.h"

using namespace dlfeed;

namespace {

/// Black images of 40 by 20 pixels. Sample i has i boxes of 8 by 10 in a row, each with a mask that is all its label.
class BoxesInARow final : public Dataset {
 public:
  std::uint64_t size() const override { return 5; }
  const Schema& schema() const override { return schema_; }

  void read(ReadContext& context) const override {
    const auto count = static_cast<std::int64_t>(context.index);
    const std::span<std::uint8_t> pixels = context.scratch.allocate<std::uint8_t>(kArea * 3);
    const std::span<std::int32_t> boxes = context.scratch.allocate<std::int32_t>(context.index * 4);
    const std::span<std::uint8_t> labels = context.scratch.allocate<std::uint8_t>(context.index);
    const std::span<std::uint8_t> masks = context.scratch.allocate<std::uint8_t>(context.index * kArea);
    std::ranges::fill(pixels, 0);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      std::ranges::copy(std::array{static_cast<int>(10 * i), 5, 8, 10}, &boxes[4 * i]);
      labels[i] = static_cast<std::uint8_t>(i + 1);
      std::ranges::fill(masks.subspan(i * kArea, kArea), labels[i]);
    }
    context.values[0] = Value::array(pixels, {20, 40, 3});
    context.values[1] = Value::array(boxes, {count, 4});
    context.values[2] = Value::array(labels, {count});
    context.values[3] = Value::array(masks, {count, 20, 40});
  }

 private:
  static constexpr std::size_t kArea = std::size_t{20} * 40;

  Schema schema_ = {{{"image", Kind::kArray, DType::kUInt8, {20, 40, 3}},
                     {"boxes", Kind::kArray, DType::kInt32, {kVaries, 4}},
                     {"labels", Kind::kArray, DType::kUInt8, {kVaries}},
                     {"masks", Kind::kArray, DType::kUInt8, {kVaries, 20, 40}}}};
};

}  // namespace

TEST_CASE("boxes follow their image, and one that is cut off takes its label and its mask") {
  const Steps steps = {transforms::Pad({-20, 0, 0, 3}), transforms::RandomHorizontalFlip(1),
                       transforms::SanitizeBoundingBoxes(), transforms::PadToLargest(16)};
  Loader loader(std::make_shared<BoxesInARow>(), {.batch_size = 5,
                                                  .transforms = {{{"image", "boxes", "masks"}, steps}},
                                                  .num_workers = 2,
                                                  .masks = {"masks"},
                                                  .ragged = {"boxes", "labels"},
                                                  .boxes = {{"boxes", BoxFormat::kXywh}},
                                                  .per_box = {"labels", "masks"}});
  const Batch batch = *loader.iterate().next();
  CHECK(std::ranges::equal(batch["labels"].as<std::uint8_t>(), std::array{3, 3, 4}));
  CHECK(std::ranges::equal(batch["boxes"].as<float>(), std::array<float, 12>{12, 5, 8, 10, 12, 5, 8, 10, 2, 5, 8, 10}));
  CHECK(batch["image"].shape() == Shape{5, 32, 32, 3});
  CHECK(std::ranges::equal(batch["image_size"].as<std::int64_t>().first(2), std::array{23, 20}));
  CHECK(batch["masks"].shape() == Shape{5, 2, 32, 32});
  CHECK(std::ranges::count(batch["masks"].as<std::uint8_t>(), 3) == 800);
  CHECK(std::ranges::count(batch["masks"].as<std::uint8_t>(), 4) == 400);
}
