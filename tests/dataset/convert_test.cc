#include <atomic>
#include <thread>

#include "io/backoff.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

Values column_of(const Dataset& dataset, const std::string& name) {
  const Tensor column = dataset.column(name);
  return {column.as<std::int64_t>().begin(), column.as<std::int64_t>().end()};
}

}  // namespace

TEST_CASE("a user's dataset converts, and the samples that it calls bad can be left out") {
  const TemporaryFolder folder;
  const DatasetPtr source = numbers(6, [](std::uint64_t index) {
    if (index % 3 == 1) throw SampleError("It is smudged.");
  });
  CHECK(has(message_of<SampleError>([&] { convert(*source, folder / "a.lmdb", {.jobs = 4}); }),
            "Sample 1: It is smudged."));
  CHECK(std::filesystem::is_empty(folder.path()));

  const ConvertSummary summary = convert(*source, folder / "a.lmdb", {.on_error = OnError::kSkip});
  const DatasetPtr stored = open(folder / "a.lmdb");
  CHECK(column_of(*stored, "x") == Values{0, 2, 3, 5});
  CHECK(stored->key(3) == "5");
  REQUIRE(summary.skipped.size() == 2);
  CHECK(summary.skipped[1].message == "Sample 4: It is smudged.");
}

TEST_CASE("a conversion runs its jobs at the same time") {
  const TemporaryFolder folder;
  std::atomic<int> inside = 0;
  std::atomic<bool> met = false;
  const DatasetPtr source = numbers(3, [&](std::uint64_t /*index*/) {
    if (++inside == 3) met = true;
    for (int i = 0; i < 3000 && !met; ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    --inside;
  });
  convert(*source, folder / "a.lmdb", {.jobs = 3});
  CHECK(met);
}

TEST_CASE("recoded images have the size asked for") {
  const TemporaryFolder folder;
  const DatasetPtr source = write_photos(folder / "a.lmdb", 5);
  const bool raw = GENERATE(false, true);
  CHECK(convert(*source, folder / "b.lmdb", {.max_side = 35, .raw = raw, .compress = Compression::kZstd}).recoded == 5);
  Scratch scratch;
  CHECK(open(folder / "b.lmdb")->at(0, scratch)["image"].shape() == Shape{20, 35, 3});  // From 40 by 70.
}

TEST_CASE("a dataset larger than several transactions is whole, with the same bytes for any number of jobs") {
  const TemporaryFolder folder;
  Writer writer(folder / "a.lmdb");
  Scratch scratch;
  for (std::int64_t i = 0; i < 900; ++i, scratch.reset()) {
    writer.write(
        {{"x", Value::scalar(i, scratch)}, {"text", Value::text(std::string(i % 3 == 0 ? 200'000 : 2 * i, 'a'))}});
  }
  writer.commit();
  convert(*open(folder / "a.lmdb"), folder / "b-1.lmdb", {.jobs = 1});
  convert(*open(folder / "a.lmdb"), folder / "b-2.lmdb", {.jobs = 5});
  CHECK((read_file(folder / "b-1.lmdb/data.mdb") == read_file(folder / "b-2.lmdb/data.mdb")));

  const DatasetPtr both = open(folder / "b-*.lmdb", {.fields = {{"y", "x"}, "text"}});
  CHECK(column_of(*subset(both, {899, 900, 1799}), "y") == Values{899, 0, 899});
  CHECK(subset(both, {897, 898})->string_column("text") ==
        std::vector{std::string(200'000, 'a'), std::string(1796, 'a')});
}

TEST_CASE("a writer that is assigned to discards its own samples, and goes on with the other's") {
  const TemporaryFolder folder;
  Scratch scratch;
  Writer writer(folder / "discarded.lmdb");
  Writer other(folder / "kept.lmdb");
  writer.write({{"x", Value::scalar(std::int64_t{1}, scratch)}});
  other.write({{"x", Value::scalar(std::int64_t{2}, scratch)}});
  writer = std::move(other);
  writer.write({{"x", Value::scalar(std::int64_t{3}, scratch)}});
  writer.commit();
  CHECK(column_of(*open(folder / "kept.lmdb"), "x") == Values{2, 3});
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("a folder opens from C++, and warnings go to the handler") {
  const TemporaryFolder folder;
  for (const char* name : {"dog/b.ppm", "cat/a.pgm", "stray.ppm"}) write_file(folder / name, "P5 1 1 255\nA");
  std::vector<std::string> warnings;
  const WarningHandler before = set_warning_handler([&](const std::string& message) { warnings.push_back(message); });
  const DatasetPtr dataset = open(folder.path());
  set_warning_handler(before);

  Scratch scratch;
  CHECK(dataset->at(1, scratch)["image"].as_text() == "AAA");
  CHECK(dataset->describe(1) == folder.path().string() + ", sample 1 (dog/b.ppm)");
  CHECK_THROWS_AS(dataset->at(2, scratch), IndexError);
  REQUIRE(warnings.size() == 1);
  CHECK(has(warnings[0], "stray.ppm"));
}

TEST_CASE("verifying lists a few unreadable samples, but gives up on storage that stays dead") {
  const auto unreadable_from = [](std::uint64_t first, std::uint64_t step) {
    return numbers(100, [=](std::uint64_t index) {
      if (index >= first && index % step == 0) throw io::RetriesExhausted("The mount is gone.");
    });
  };
  CHECK(verify(*unreadable_from(0, 5), {.jobs = 1}).size() == 20);
  CHECK(has(message_of<IoError>([&] { verify(*unreadable_from(50, 1), {.jobs = 1}); }), "The mount is gone."));
}
