#include "io/remote/concurrency_limit.h"
#include "io/remote/hedging_policy.h"
#include "io/url.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/web_server.h"

using namespace dlfeed;

namespace {

std::vector<std::string> contents_of_epoch(Loader& loader) {
  std::vector<std::string> contents;
  for (const Batch& batch : loader) contents.push_back(content_of(batch));
  return contents;
}

/// The same photos as "photos.lmdb", and as files that "photos.csv" lists.
void write_photos_both_ways(const TemporaryFolder& folder, int count) {
  const DatasetPtr photos = write_photos(folder / "photos.lmdb", count);
  std::string list;
  Scratch scratch;
  for (std::uint64_t index = 0; index < photos->size(); ++index) {
    std::array<Value, 2> values;
    const std::array<std::size_t, 1> wanted = {0};
    ReadContext context = {index, wanted, values, scratch};
    photos->read(context);
    write_file(folder / (std::to_string(index) + ".jpg"), std::string(text_of(values[0].data())));
    list += std::to_string(index) + ".jpg\n";
  }
  write_file(folder / "photos.csv", list);
}

}  // namespace

TEST_CASE("a faulty web server gives the local batches, in any order, with a cache or without") {
  const std::string name = GENERATE("photos.lmdb", "photos.csv");
  const bool has_blocks_and_cache = GENERATE(false, true);
  const TemporaryFolder folder;
  write_photos_both_ways(folder, 64);
  WebServer server(folder.path());
  const auto loader_of = [&](const DatasetPtr& dataset) {
    LoaderOptions options = {.batch_size = 4, .shuffle = !has_blocks_and_cache, .num_workers = 3};
    options.transforms["image"] = training_steps(8);
    if (has_blocks_and_cache)
      options.sampler =
          std::make_shared<BlockSampler>(dataset, RankOptions(), BlockOptions{.block_size = 4, .window = 3});
    return Loader(dataset, options);
  };
  Loader local = loader_of(open(folder / name));
  Loader remote = loader_of(open(server.url + "/" + name, {.cache_dir = has_blocks_and_cache ? folder / "cache" : ""}));
  server.share_of_each_fault = 0.05;
  for (int epoch = 0; epoch < 2; ++epoch) CHECK((contents_of_epoch(remote) == contents_of_epoch(local)));
}

TEST_CASE("loaders and their dataset can go while their requests are in flight") {
  const TemporaryFolder folder;
  write_photos(folder / "photos.lmdb", 200);
  WebServer server(folder.path());
  for (int round = 0; round < 8; ++round) {
    server.share_of_each_fault = 0;
    Loader loader(open(server.url + "/photos.lmdb"), {.batch_size = 2, .fields = {"label"}, .num_workers = 2});
    server.share_of_each_fault = 0.02;
    for (int restart = 0; restart < 2; ++restart) CHECK(values_of(*loader.iterate().next(), "label") == Values{0, 1});
  }
}

TEST_CASE("the limit on requests doubles in a round trip, and settles near what a throttling host serves") {
  io::ConcurrencyLimit limit(512);
  const std::size_t first = limit.get();
  for (std::size_t answer = 0; answer < first; ++answer) limit.note_answer();
  CHECK(limit.get() == 2 * first);

  constexpr std::size_t kServed = 100;
  for (int round = 0; round < 50; ++round) {
    for (std::size_t sent = limit.get(), request = 0; request < sent; ++request)
      request < kServed ? limit.note_answer() : limit.note_throttled(sent);
  }
  CHECK(limit.get() >= kServed * 9 / 10);
  CHECK(limit.get() <= kServed * 12 / 10);
}

TEST_CASE("a straggler is known by the usual requests and by its size, and one request in ten is sent again at most") {
  io::HedgingPolicy policy;
  int hedges = 0;
  for (int answer = 0; answer < 1000; ++answer) {
    policy.note_answer(Seconds(answer % 50 == 0 ? 5 : 0.1), 100'000);
    hedges += policy.take_allowance({}) ? 1 : 0;
  }
  CHECK(policy.delay(100'000) > Seconds(0.1));
  CHECK(policy.delay(100'000) < Seconds(0.3));
  CHECK(policy.delay(100'000'000) > Seconds(10));
  CHECK(hedges > 90);
  CHECK(hedges < 110);

  SECTION("but for one now and then, when no answers come") {
    const auto at = [](int milliseconds) { return detail::TimePoint(std::chrono::milliseconds(milliseconds)); };
    while (policy.take_allowance(at(0))) continue;
    CHECK_FALSE(policy.take_allowance(at(100)));
    CHECK(policy.take_allowance(at(2000)));
    CHECK_FALSE(policy.take_allowance(at(2100)));
  }
}

TEST_CASE("a URL loses its dots and its secrets, and a key keeps all its characters") {
  CHECK(io::normal_url("s3://bucket/a/./b/../c//d/") == "s3://bucket/a/c//d");
  CHECK(io::normal_url("s3://bucket/../../.a") == "s3://bucket/.a");
  CHECK(io::normal_url("https://host/") == "https://host");
  CHECK(io::without_secrets("https://me:a@b@host:1/x@y?key=a/b") == "https://host:1/x@y");
  CHECK(io::without_secrets("s3://bucket/a?b#c@d") == "s3://bucket/a?b#c@d");
  CHECK_FALSE(io::is_url("photos/s3://a"));
}
