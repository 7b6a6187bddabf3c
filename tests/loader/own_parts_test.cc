// A user's own dataset, sampler, step, map and allocator.

#include <atomic>
#include <set>
#include <thread>

#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/simulated_clock.h"

using namespace dlfeed;

namespace {

/// Counts down from 4 plus the epoch.
struct Countdown : Sampler {
  struct From : Order {
    explicit From(std::uint64_t first) : start(first) {}
    std::uint64_t size() const override { return 5; }
    std::uint64_t index(std::uint64_t place) const override { return start - place; }
    std::uint64_t start;
  };

  std::unique_ptr<Order> order(const OrderContext& context) const override {
    calls.emplace_back(context.epoch, std::this_thread::get_id());
    return std::make_unique<From>(4 + context.epoch);
  }

  mutable std::vector<std::pair<std::uint64_t, std::thread::id>> calls;
};

struct CountingAllocator : Allocator {
  std::shared_ptr<std::byte> allocate(const AllocationContext& context) override {
    on_other_thread = on_other_thread || std::this_thread::get_id() != trainer;
    if (refuses) throw std::bad_alloc();
    blocks.push_back(plain_allocator()->allocate(context));
    return blocks.back();
  }

  std::thread::id trainer = std::this_thread::get_id();
  std::vector<std::shared_ptr<std::byte>> blocks;
  bool on_other_thread = false;
  bool refuses = false;
};

/// Batches of 1, 2 and 3 indices.
struct Staircase : Sampler {
  struct Stairs : Order {
    std::uint64_t size() const override { return 6; }
    std::uint64_t index(std::uint64_t place) const override { return place; }
    std::optional<std::size_t> rows_at(std::uint64_t place) const override {
      return std::array{1, 2, 0, 3, 0, 0, 0}.at(place);
    }
    std::optional<std::uint64_t> batches() const override { return 3; }
  };

  std::unique_ptr<Order> order(const OrderContext& /*context*/) const override { return std::make_unique<Stairs>(); }
};

}  // namespace

TEST_CASE("an order can make its own batches, and a worker collates the map's objects") {
  const Map map = [](MapContext& context) { context.object = std::to_string(context.index); };
  const Collate collate = [trainer = std::this_thread::get_id()](CollateContext& context) {
    std::string all = std::this_thread::get_id() == trainer ? "on the trainer's thread " : "";
    for (const std::any& object : context.objects) all += std::any_cast<std::string>(object);
    return all;
  };
  Loader loader(numbers(10), {.batch_size = 4,
                              .sampler = std::make_shared<Staircase>(),
                              .map = map,
                              .num_workers = 3,
                              .last_batch = LastBatch::kPad,
                              .collate = collate});
  CHECK(loader.size() == 3);
  std::vector<std::string> collated;
  for (const Batch& batch : loader) collated.push_back(std::any_cast<std::string>(batch.collated()));
  CHECK(collated == std::vector<std::string>{"0", "12", "345"});
}

TEST_CASE("peek shows the next batch without delivering it") {
  Loader loader(numbers(10), {.batch_size = 4, .num_workers = 2});
  Iteration iteration = loader.iterate();
  CHECK_FALSE(iteration.peek());
  iteration.next();
  const std::string state = loader.state_dict();
  std::optional<Batch> peeked;
  while (!peeked) peeked = iteration.peek();
  CHECK(values_of(*peeked) == Values{4, 5, 6, 7});
  CHECK(loader.state_dict() == state);
  CHECK(iteration.next().value()["x"].data().data() == (*peeked)["x"].data().data());
  CHECK(loader.stats().batches == 2);
  // The workers have run on into the next epoch, which is not this iteration's.
  iteration.next();
  CHECK_FALSE(iteration.peek());
  CHECK_FALSE(iteration.next());
}

TEST_CASE("a user's dataset feeds a loader, and is read only for what is delivered") {
  std::atomic<int> reads = 0;
  Loader loader(numbers(7, [&](std::uint64_t /*index*/) { ++reads; }), {.batch_size = 3, .num_workers = 3});
  CHECK(loader.size() == 3);
  CHECK(values_of(loader) == Values{0, 1, 2, 3, 4, 5, 6});
  loader.close();
  CHECK(reads == 7);
}

TEST_CASE("a dataset that breaks its own schema is an error") {
  struct Forgetful : Numbers {
    using Numbers::Numbers;
    void read(ReadContext& context) const override {
      if (context.index == 0) Numbers::read(context);
    }
  };
  Loader loader(std::make_shared<Forgetful>(2), {.num_workers = 1});
  CHECK(has(message_of<Error>([&] { values_of(loader); }), "Sample 1: The dataset gave bytes for the field 'x'"));
}

TEST_CASE("a user's sampler is asked on the trainer's thread, and only for the epochs that come") {
  const auto sampler = std::make_shared<Countdown>();
  Loader loader(numbers(10), {.batch_size = 2, .sampler = sampler, .num_workers = 2});
  CHECK(sampler->calls.empty());
  CHECK(values_of(loader) == Values{4, 3, 2, 1, 0});
  CHECK(values_of(loader) == Values{5, 4, 3, 2, 1});
  const std::thread::id trainer = std::this_thread::get_id();
  CHECK((sampler->calls == decltype(sampler->calls){{0, trainer}, {1, trainer}}));
  loader.set_epoch(6);
  CHECK(has(message_of<IndexError>([&] { values_of(loader); }), "no sample 10"));
}

TEST_CASE("a user's step and map run in turn, and may give text and arrays of any length") {
  const auto add_one = [](TransformContext& context) {
    context.set(Value::scalar(context.value().as<std::int64_t>()[0] + 1, context.scratch));
  };
  const auto count = [](MapContext& context) {
    const std::int64_t length = context.sample["x"].as<std::int64_t>()[0];
    const std::span<std::int64_t> sevens = context.scratch.allocate<std::int64_t>(length);
    std::ranges::fill(sevens, 7);
    context.sample.set("sevens", Value::array(sevens, {length}));
    context.sample.set("word", Value::text(length == 1 ? "one" : "more"));
    context.sample.erase("x");
  };
  Loader loader(numbers(3), {.batch_size = 3, .transforms = {{"x", {add_one}}}, .map = count, .num_workers = 2});
  const Batch batch = *loader.begin();
  CHECK(values_of(batch, "sevens") == Values{7, 0, 0, 7, 7, 0, 7, 7, 7});
  CHECK(values_of(batch, "sevens_length") == Values{1, 2, 3});
  CHECK(batch.strings("word") == std::vector<std::string>{"one", "more", "more"});
  CHECK_FALSE(batch.contains("x"));
  CHECK_THROWS_AS(batch["word"], ArgumentError);
}

TEST_CASE("a user's exception arrives nested in an Error that names the sample") {
  Loader loader(numbers(4,
                        [](std::uint64_t index) {
                          if (index == 2) throw std::domain_error("too round");
                        }),
                {.num_workers = 2, .on_error = OnError::kSkip});
  try {
    values_of(loader);
    FAIL("nothing was thrown");
  } catch (const Error& error) {
    CHECK(std::string(error.what()) == "Sample 2: too round");
    CHECK_THROWS_AS(std::rethrow_if_nested(error), std::domain_error);
  }
}

TEST_CASE("a user's allocator is called on the trainer's thread, and its memory is pooled") {
  const auto allocator = std::make_shared<CountingAllocator>();
  Loader loader(numbers(400), {.batch_size = 4, .num_workers = 3, .prefetch = 3, .allocator = allocator});
  for (int epoch = 0; epoch < 3; ++epoch) {
    for (const Batch& batch : loader) {
      REQUIRE(std::ranges::count(allocator->blocks, batch["x"].data().data(), &std::shared_ptr<std::byte>::get) == 1);
    }
  }
  CHECK(allocator->blocks.size() <= 4);  // Three in preparation, and the trainer's.
  CHECK_FALSE(allocator->on_other_thread);
  loader.close();
  for (const auto& block : allocator->blocks) CHECK(block.use_count() == 1);
}

TEST_CASE("an allocator that fails for a while loses no batch") {
  const auto allocator = std::make_shared<CountingAllocator>();
  Loader loader(numbers(40), {.batch_size = 4, .num_workers = 2, .allocator = allocator});
  Iteration iteration = loader.iterate();
  std::vector<Batch> kept = {iteration.next().value()};
  allocator->refuses = true;
  const auto take_all = [&] {
    while (const auto batch = iteration.next()) kept.push_back(*batch);
  };
  CHECK_THROWS_AS(take_all(), std::bad_alloc);
  allocator->refuses = false;
  take_all();
  REQUIRE(kept.size() == 10);
  for (std::int64_t i = 0; i < 10; ++i) CHECK(values_of(kept[i]) == Values{4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3});
}

TEST_CASE("a loader starts on the next epoch only if the user's dataset and steps are all repeatable") {
  struct Repeatable : Numbers {
    using Numbers::Numbers;
    bool is_repeatable() const override { return true; }
  };
  struct Identity : Transform {
    explicit Identity(bool says_so) : repeatable(says_so) {}
    void apply(TransformContext& /*context*/) const override {}
    bool is_repeatable() const override { return repeatable; }
    bool repeatable;
  };
  const bool is_repeatable = GENERATE(false, true);
  const SimulatedClock clock;
  std::atomic<int> reads = 0;
  Loader loader(std::make_shared<Repeatable>(8, [&](std::uint64_t /*index*/) { ++reads; }),
                {.batch_size = 2, .transforms = {{"x", {Identity(is_repeatable)}}}, .num_workers = 2, .prefetch = 3});
  values_of(loader);
  clock.sleep_for(Seconds(1));  // It ends when the workers have nothing left to do.
  CHECK(reads == (is_repeatable ? 8 + 3 * 2 : 8));
}

TEST_CASE("the row starts of a user's JPEGs are remembered if the dataset is repeatable") {
  struct OnePhoto : Dataset {
    std::uint64_t size() const override { return 1; }
    const Schema& schema() const override { return fields; }
    void read(ReadContext& context) const override { context.values[0] = Value::image(jpeg); }
    bool is_repeatable() const override { return repeatable; }

    Schema fields{.fields = {{.name = "image", .kind = Kind::kImage}}};
    std::span<const std::byte> jpeg;
    bool repeatable = false;
  };
  Scratch scratch;
  Rng rng{1};
  const auto dataset = std::make_shared<OnePhoto>();
  dataset->jpeg = image::encode_jpeg(noise({320, 320}, 3, rng, scratch), 80, 1, scratch);
  dataset->repeatable = GENERATE(false, true);
  Loader loader(dataset, {.transforms = {{"image", {transforms::CenterCrop(32)}}}, .num_workers = 0});
  for (int epoch = 0; epoch < 3; ++epoch) loader.iterate().next();
  const JpegStats jpeg = loader.stats().jpeg;
  // A CPU that lacks the instructions for our own decoder leaves all to libjpeg.
  CHECK(jpeg.remembered == (dataset->repeatable && jpeg.libjpeg == 0 ? 2 : 0));
}

TEST_CASE("a user's dataset gets the epoch, and a generator that does not depend on the workers") {
  struct Drawing : Numbers {
    using Numbers::Numbers;
    void read(ReadContext& context) const override {
      const auto x = static_cast<std::int64_t>(context.epoch * 1'000'000 + context.rng().below(1'000'000));
      context.values[0] = Value::scalar(x, context.scratch);
    }
  };
  const auto draws = [](std::size_t workers, std::uint64_t epoch) {
    Loader loader(std::make_shared<Drawing>(20), {.batch_size = 3, .num_workers = workers});
    loader.set_epoch(epoch);
    return values_of(loader);
  };
  const Values drawn = draws(0, 7);
  CHECK(drawn == draws(3, 7));
  CHECK(std::set(drawn.begin(), drawn.end()).size() == 20);
  for (const std::int64_t x : drawn) CHECK(x / 1'000'000 == 7);
  CHECK(drawn[0] % 1'000'000 != draws(0, 0)[0]);
}

TEST_CASE("a user's step sees the role of each field") {
  const TemporaryFolder folder;
  const std::array<std::uint8_t, 4> pixels{};
  Scratch scratch;
  Writer writer(folder / "data.lmdb");
  writer.write({{"image", Value::array(std::span<const std::uint8_t>(pixels), {2, 2})},
                {"mask", Value::array(std::span<const std::uint8_t>(pixels), {2, 2})},
                {"label", Value::scalar(std::int64_t{1}, scratch)}});
  writer.commit();
  std::vector<Role> roles;
  const auto note_roles = [&](TransformContext& context) {
    for (std::size_t field = 0; field < context.fields(); ++field) roles.push_back(context.role(field));
  };
  Loader loader(open(folder / "data.lmdb"),
                {.transforms = {{{"image", "mask", "label"}, {note_roles}}}, .num_workers = 0, .masks = {"mask"}});
  loader.iterate().next();
  CHECK(roles == std::vector{Role::kImage, Role::kMask, Role::kPlain});
}
