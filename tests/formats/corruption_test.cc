#include "core/environment.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

constexpr std::uint64_t kSamples = 150;
constexpr std::size_t kPage = 4096;

/// Most lie in leaves, and every tenth in pages of its own.
std::string text_for(std::uint64_t index) {
  Rng rng{index};
  std::string text(index % 10 == 0 ? 6000 : index, ' ');
  for (char& letter : text) letter = static_cast<char>('a' + rng.below(26));
  return text;
}

void write_dataset(const std::filesystem::path& path, Compression compress) {
  Writer writer(path, {.compress = compress, .classes = {"cat", "dog"}});
  Scratch scratch;
  for (std::uint64_t i = 0; i < kSamples; ++i) {
    writer.write({{"x", Value::scalar(i, scratch)}, {"text", Value::text(text_for(i))}}, "key " + std::to_string(i));
  }
  writer.commit();
}

std::string corrupted(std::string file, Rng& rng) {
  const std::size_t page = rng.below(rng.chance(0.2) ? 2 : file.size() / kPage) * kPage;
  switch (rng.below(5)) {
    case 0:
      return file.substr(0, page + (rng.chance(0.5) ? 0 : rng.below(kPage)));
    case 1:
      return file.replace(page, kPage, std::string(file, rng.below(file.size() / kPage) * kPage, kPage));
    case 2:
      return file.replace(page, kPage, kPage, rng.chance(0.5) ? '\0' : '\xFF');
    default:
      // A page's header and pointers lie at its start, and its nodes from the end.
      for (std::uint64_t changes = 1 + rng.below(4); changes > 0; --changes) {
        const std::size_t at = rng.chance(0.5) ? rng.below(160) : kPage - 1 - rng.below(rng.chance(0.5) ? 200 : kPage);
        file[page + at] = static_cast<char>(rng.chance(0.5) ? rng.next() : file[page + at] ^ 1 << rng.below(8));
      }
      return file;
  }
}

/// Requires that whatever is delivered is right, and returns whether all of it was.
bool reads_whole(const std::filesystem::path& path, const std::vector<std::string>& texts) {
  DatasetPtr dataset;
  if (!message_of<Error>([&] { dataset = open(path); }).empty()) return false;
  REQUIRE(dataset->size() == kSamples);
  REQUIRE(dataset->schema().classes == std::vector<std::string>{"cat", "dog"});
  bool whole = true;
  Scratch scratch;
  for (std::uint64_t i = 0; i < kSamples; ++i, scratch.reset()) {
    try {
      const Sample sample = dataset->at(i, scratch);
      if (sample["x"].as<std::uint64_t>()[0] != i || sample["text"].as_text() != texts[i] ||
          dataset->key(i) != "key " + std::to_string(i)) {
        FAIL("sample " << i << " is wrong");
      }
    } catch (const SampleError&) {
      whole = false;
    }
  }
  return whole;
}

}  // namespace

TEST_CASE("a truncated or altered data.mdb gives the right data or an Error") {
  const bool has_table = GENERATE(true, false);
  const TemporaryFolder folder;
  write_dataset(folder / "a.lmdb", GENERATE(Compression::kNone, Compression::kZstd));
  if (!has_table) std::filesystem::remove(folder / "a.lmdb/offsets.v1");
  std::vector<std::string> texts;
  texts.reserve(kSamples);
  for (std::uint64_t i = 0; i < kSamples; ++i) texts.push_back(text_for(i));
  REQUIRE(reads_whole(folder / "a.lmdb", texts));

  const std::string valid = read_file(folder / "a.lmdb/data.mdb");
  const std::uint64_t rounds = parse_number(environment_variable("DLFEED_CORRUPTION_ROUNDS").value_or("300")).value();
  std::uint64_t noticed = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    CAPTURE(has_table, round);
    Rng rng{round};
    write_file(folder / "a.lmdb/data.mdb", corrupted(valid, rng));
    noticed += reads_whole(folder / "a.lmdb", texts) ? 0 : 1;
  }
  CHECK(noticed > rounds / 2);
}
