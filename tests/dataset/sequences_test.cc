#include <numeric>

#include "dlfeed/dlfeed.h"
#include "tests/support/catch.h"

namespace dlfeed::sequences_test {
namespace {

/// Sample i is i + 1 tokens, which count on from those of the sample before.
class Documents final : public Dataset {
 public:
  std::uint64_t size() const override { return 40; }
  const Schema& schema() const override { return schema_; }
  void read(ReadContext& context) const override {
    const std::span<std::int64_t> tokens = context.scratch.allocate<std::int64_t>(context.index + 1);
    std::iota(tokens.begin(), tokens.end(), context.index * (context.index + 1) / 2);
    context.values[0] = Value::array(tokens, {std::ssize(tokens)});
  }

 private:
  Schema schema_ = {{{"x", Kind::kArray, DType::kInt64, {kVaries}}}};
};

constexpr std::int64_t kTokens = 40 * 41 / 2;

/// Arrays of 100 × 100 that can only be read by the box. Each element is its row times 100, plus its column.
class Scenes final : public Dataset {
 public:
  std::uint64_t size() const override { return 20; }
  const Schema& schema() const override { return schema_; }
  void read(ReadContext& /*context*/) const override { throw Error("A whole scene was read."); }
  FieldTraits traits_of(std::size_t /*field*/) const override { return {.has_boxes = true}; }
  void read_box(std::size_t /*field*/, const Box& box, std::span<std::byte> into,
                ReadContext& /*context*/) const override {
    const std::span elements(reinterpret_cast<std::int64_t*>(into.data()), box.size.elements());
    for (std::int64_t i = 0; i < std::ssize(elements); ++i)
      elements[i] = (box.start[1] + i / box.size[2] % box.size[1]) * 100 + box.start[2] + i % box.size[2];
  }

 private:
  Schema schema_ = {{{"x", Kind::kArray, DType::kInt64, {100, 100}}}};
};

std::vector<std::int64_t> all_of(Loader loader, std::string_view name) {
  std::vector<std::int64_t> all;
  for (const Batch& batch : loader) std::ranges::copy(batch[name].as<std::int64_t>(), std::back_inserter(all));
  return all;
}

TEST_CASE("Packed rows and ragged batches of a user's dataset hold each token once") {
  const auto documents = std::make_shared<Documents>();
  std::vector<std::int64_t> expected(kTokens);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(documents->lengths("x").back() == 40);
  CHECK(all_of(Loader(documents, {.batch_size = 7, .num_workers = 3, .ragged = {"x"}}), "x") == expected);
  CHECK(all_of(Loader(pack(documents, "x", 20), {.batch_size = 3, .num_workers = 3}), "x") == expected);
  std::vector<std::int64_t> fitted =
      all_of(Loader(pack(documents, "x", 32, {.split = false, .seed = 1, .pad_value = -1})), "x");
  std::erase(fitted, -1);
  CHECK(std::ranges::is_permutation(fitted, expected));
}

TEST_CASE("A patch of a mixture of windows asks a user's dataset only for its box") {
  const DatasetPtr pairs = windows(std::make_shared<Scenes>(), 2, {.stride = 1, .edge = Edge::kRepeat});
  const auto sampler = std::make_shared<MixtureSampler>(std::vector<Population>{pairs, pairs}, std::vector{3.0, 1.0},
                                                        RankOptions{.world_size = 1}, MixtureOptions{.num_samples = 1});
  const Steps steps = {transforms::CenterPatch({2, 2}), transforms::RandomFlip(-1, 1), transforms::Truncate(1, 1)};
  CHECK(all_of(Loader(concat({pairs, pairs}), {.sampler = sampler, .transforms = {{"x", steps}}, .num_workers = 2}),
               "x") == std::vector<std::int64_t>{4950, 4949, 4950, 4949});
}

}  // namespace
}  // namespace dlfeed::sequences_test
