#include <numeric>
#include <set>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;
namespace T = dlfeed::transforms;

namespace {

/// Images of all small sizes, each with a mask of the classes 3 and 200.
DatasetPtr write_pairs(const std::filesystem::path& path) {
  Writer writer(path);
  Rng rng{2};
  for (int i = 0; i < 48; ++i) {
    Scratch scratch;
    const image::Size size = {1 + i * 7 % 45, 1 + i * 11 % 70};
    const auto jpeg = image::encode_jpeg(noise(size, 3, rng, scratch), 80, 1, scratch);
    const std::span<std::uint8_t> mask = scratch.allocate<std::uint8_t>(std::size_t{1} * size.height * size.width);
    for (std::uint8_t& each : mask) each = rng.chance(0.5) ? 3 : 200;
    writer.write({{"image", Value::image(jpeg)}, {"mask", Value::array(mask, {size.height, size.width})}});
  }
  writer.commit();
  return open(path);
}

Step any_step() {
  using enum T::Interpolation;
  const T::Fill fill = {.values = {1, 2, 3}, .masks = 255};
  return T::RandomChoice({
      T::ColorJitter({.brightness = {0.5, 2}, .contrast = {0, 2}, .saturation = {0, 3}, .hue = {-0.5, 0.5}}),
      T::RandomGrayscale(1),
      T::GaussianBlur({9, 23}, {0.1, 5}),
      T::RandomAdjustSharpness(3),
      T::RandomRotation({-180, 180}, {.interpolation = kBicubic, .expand = true, .fill = fill}),
      T::RandomAffine({-20, 20},
                      {.translate = {0.9, 0.9}, .scale = {0.1, 4}, .interpolation = kBilinear, .fill = fill}),
      T::Pad({1, 0, 5, 2}, {.padding_mode = T::PaddingMode::kReflect}),
      T::RandomResize(1, 20),
      T::RandomCrop(17, {.pad_if_needed = true, .fill = fill}),
      T::RandAugment({.fill = fill}),
      T::TrivialAugmentWide({.interpolation = kBilinear, .fill = fill}),
      T::AutoAugment({.fill = fill}),
      T::RandomErasing(),
  });
}

template <typename Element>
void append(std::vector<Element>& all, const Tensor& tensor) {
  const std::span<Element> elements = tensor.as<Element>();
  all.insert(all.end(), elements.begin(), elements.end());
}

}  // namespace

TEST_CASE("views of pairs, through any steps, are the same for any workers, and masks gain only their fill") {
  const TemporaryFolder folder;
  const DatasetPtr dataset = write_pairs(folder / "a.lmdb");
  const Steps view = {any_step(), any_step(), T::RandomResizedCrop({13, 19})};
  const Steps steps = {any_step(), T::Views({view, view}), T::Normalize({0.5}, {0.5}), T::RandomErasing({.value = {}})};
  const auto run = [&](std::size_t workers) {
    Loader loader(
        dataset,
        {.batch_size = 5, .transforms = {{{"image", "mask"}, steps}}, .num_workers = workers, .masks = {"mask"}});
    std::pair<std::vector<float>, std::vector<std::uint8_t>> all;
    for (int epoch = 0; epoch < 4; ++epoch) {
      for (const Batch& batch : loader) {
        for (const Tensor& images : batch.views("image")) append(all.first, images);
        for (const Tensor& masks : batch.views("mask")) append(all.second, masks);
      }
    }
    return all;
  };
  const auto expected = run(0);
  CHECK(expected.first.size() == 4UL * 48 * 2 * 3 * 13 * 19);
  CHECK(std::set<int>(expected.second.begin(), expected.second.end()) == std::set{3, 200, 255});
  CHECK((run(3) == expected));
}

TEST_CASE("mixing moves shares among the rows of a batch, and loses none") {
  const TemporaryFolder folder;
  const DatasetPtr dataset = write_photos(folder / "a.lmdb", 21);
  const Steps steps = {T::Resize({9, 11}), T::ToTensor()};
  const Steps mixes = {T::RandomChoice({T::MixUp({.num_classes = 21}), T::CutMix({.num_classes = 21})})};
  Loader plain(dataset, {.batch_size = 4, .transforms = {{"image", steps}}, .num_workers = 0});
  Loader mixed(dataset,
               {.batch_size = 4, .transforms = {{"image", steps}}, .num_workers = 3, .batch_transforms = mixes});
  std::vector<float> before;
  std::vector<float> after;
  std::vector<float> shares;
  for (const Batch& batch : plain) append(before, batch["image"]);
  for (const Batch& batch : mixed) {
    append(after, batch["image"]);
    append(shares, batch["label"]);
  }
  CHECK((before != after));
  CHECK(std::abs(std::reduce(before.begin(), before.end(), 0.0) - std::reduce(after.begin(), after.end(), 0.0)) < 0.01);
  REQUIRE(shares.size() == 21UL * 21);
  for (std::size_t label = 0; label < 21; ++label) {
    float sum = 0;
    for (std::size_t row = 0; row < 21; ++row) sum += shares[row * 21 + label];
    CHECK(std::abs(sum - 1) < 1e-5);
  }
}

TEST_CASE("a step in an order that cannot work is refused when the loader is built") {
  const TemporaryFolder folder;
  const DatasetPtr dataset = write_photos(folder / "a.lmdb", 1);
  const Steps steps = {T::ToTensor(), T::RandomInvert()};
  const auto build = [&] { const Loader loader(dataset, {.transforms = {{"image", steps}}}); };
  CHECK(has(message_of<ArgumentError>(build), "RandomInvert cannot take the CHW tensor"));
}
