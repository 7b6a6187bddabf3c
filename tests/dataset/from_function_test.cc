#include "dlfeed/from_function.h"

#include "tests/support/catch.h"
#include "tests/support/datasets.h"

using namespace dlfeed;

namespace {

/// `index` + 1 numbers, each of which is `index`.
Sample growing_sample(std::uint64_t index, Scratch& scratch) {
  const std::span<std::int32_t> numbers = scratch.allocate<std::int32_t>(index + 1);
  std::ranges::fill(numbers, static_cast<std::int32_t>(index));
  return {{"numbers", Value::array(numbers, {std::ssize(numbers)})}, {"name", Value::text("growing")}};
}

}  // namespace

TEST_CASE("a function's dataset has the fields of its first sample, in whatever order later ones come") {
  const DatasetPtr dataset = from_function(3, [](std::uint64_t index, Scratch& scratch) {
    const Sample::Entry square = {"square", Value::scalar(static_cast<double>(index * index), scratch)};
    const Sample::Entry name = {"name", Value::text("one")};
    return index == 0 ? Sample{square, name} : Sample{name, square};
  });
  CHECK(dataset->schema().fields ==
        std::vector<Field>{{"square", Kind::kArray, DType::kFloat64}, {"name", Kind::kText}});
  const Batch batch = *Loader(dataset, {.batch_size = 3, .num_workers = 2}).begin();
  CHECK(std::ranges::equal(batch["square"].as<double>(), std::array{0.0, 1.0, 4.0}));
  CHECK_FALSE(dataset->is_repeatable());
}

TEST_CASE("a function's shapes may vary only where its schema says so") {
  Scratch scratch;
  CHECK_THROWS_AS(from_function(3, growing_sample)->at(1, scratch), Error);
  const Schema schema = {{{"numbers", Kind::kArray, DType::kInt32, {kVaries}}, {"name", Kind::kText}}};
  const Batch batch = *Loader(from_function(3, growing_sample, {schema}), {.batch_size = 3}).begin();
  CHECK(std::ranges::equal(batch["numbers"].as<std::int32_t>(), std::array{0, 0, 0, 1, 1, 0, 2, 2, 2}));
}

TEST_CASE("a function's dataset refuses what it would have to guess or drop") {
  Scratch scratch;
  CHECK_THROWS_AS(from_function(0, growing_sample), ArgumentError);
  CHECK_THROWS_AS(from_function(1, nullptr), ArgumentError);
  const DatasetPtr with_more = from_function(1, growing_sample, {Schema{{{"name", Kind::kText}}}});
  CHECK(has(message_of<Error>([&] { with_more->at(0, scratch); }),
            "gave the fields 'numbers', 'name', and its schema has 'name'"));
}
