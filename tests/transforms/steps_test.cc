#include "core/half.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;
namespace T = dlfeed::transforms;

namespace {

/// One grey or RGB image of 2 by 3 pixels, after the steps.
Tensor after(const Steps& steps, int channels = 1) {
  const TemporaryFolder folder;
  std::vector<std::uint8_t> pixels(6 * static_cast<std::size_t>(channels));
  for (std::size_t i = 0; i < pixels.size(); ++i) pixels[i] = static_cast<std::uint8_t>(10 * (i + 1));
  Writer writer(folder / "a.lmdb");
  writer.write({{"x", Value::array(std::span(pixels), channels == 1 ? Shape{2, 3} : Shape{2, 3, channels})}});
  writer.commit();
  Loader loader(open(folder / "a.lmdb"), {.transforms = {{"x", steps}}, .num_workers = 0});
  return (*loader.begin())["x"];
}

template <typename Element>
std::vector<double> elements_of(const Tensor& tensor) {
  const auto elements = tensor.as<Element>();
  return {elements.begin(), elements.end()};
}

using Elements = std::vector<double>;

}  // namespace

TEST_CASE("geometry follows the order of the steps") {
  const T::Resize doubled({2, 6}, {.interpolation = T::Interpolation::kNearest});
  CHECK(elements_of<std::uint8_t>(after({T::RandomHorizontalFlip(1), T::CenterCrop(2)})) == Elements{30, 20, 60, 50});
  CHECK(elements_of<std::uint8_t>(after({T::CenterCrop(2), T::RandomHorizontalFlip(1)})) == Elements{20, 10, 50, 40});
  CHECK(elements_of<std::uint8_t>(after({T::RandomVerticalFlip(1), doubled, T::CenterCrop({1, 4})})) ==
        Elements{40, 50, 50, 60});
  CHECK(elements_of<std::uint8_t>(after({T::CenterCrop({1, 5})})) == Elements{0, 10, 20, 30, 0});
  const T::RandomCrop mirrored({2, 5}, {.padding = {2, 0, 0, 0}, .padding_mode = T::PaddingMode::kReflect});
  CHECK(elements_of<std::uint8_t>(after({mirrored})) == Elements{30, 20, 10, 20, 30, 60, 50, 40, 50, 60});
}

TEST_CASE("other dtypes go through the same geometry") {
  const Tensor halved = after({T::Cast(DType::kFloat32), T::Resize({1, 3}), T::RandomHorizontalFlip(1)});
  CHECK(elements_of<float>(halved) == Elements{45, 35, 25});
  CHECK(elements_of<std::int16_t>(after({T::Cast(DType::kInt16), T::PadTo({.length = 4, .axis = 1, .value = -1})})) ==
        Elements{10, 20, 30, -1, 40, 50, 60, -1});
}

TEST_CASE("channels-last bfloat16 has an NCHW shape over NHWC memory") {
  const Tensor tensor = after({T::Normalize({0, 10.0 / 255, 20.0 / 255}, {1.0 / 255}, {DType::kBFloat16, true})}, 3);
  CHECK(tensor.shape() == Shape{1, 3, 2, 3});
  CHECK(tensor.strides() == Shape{18, 1, 9, 3});
  const std::span<BFloat16> elements = tensor.as<BFloat16>();
  for (std::size_t pixel = 0; pixel < 6; ++pixel) {
    for (std::size_t c = 0; c < 3; ++c) CHECK(to_float(elements[3 * pixel + c]) == static_cast<float>(10 + 30 * pixel));
  }
}

TEST_CASE("a step of the user's own can call ours, and ours can follow it") {
  struct FlipAndNegate : Transform {
    void apply(TransformContext& context) const override {
      T::RandomVerticalFlip(1).apply(context);
      const Value& value = context.value();
      const std::span<std::uint8_t> negative = context.scratch.allocate<std::uint8_t>(value.shape().elements());
      std::ranges::transform(value.as<std::uint8_t>(), negative.begin(),
                             [](std::uint8_t level) { return static_cast<std::uint8_t>(255 - level); });
      context.set(Value::array(negative, value.shape()));
    }
  };
  CHECK(elements_of<std::uint8_t>(after({T::CenterCrop(2), FlipAndNegate(), T::RandomHorizontalFlip(1)})) ==
        Elements{205, 215, 235, 245});
}
