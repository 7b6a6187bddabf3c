#include "core/environment.h"
#include "core/text.h"
#include "tests/support/archives.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

using namespace dlfeed;

namespace {

const std::string kNpy = std::string("\x93NUMPY\1\0\x46\0", 10) +
                         "{'descr': '>i2', 'fortran_order': True, 'shape': (6, 2, 3), }        \n" +
                         std::string(72, 'x');

void write_source(const std::filesystem::path& path) {
  if (path.extension() == ".npy") return write_file(path, kNpy);
  if (path.extension() == ".npz") return write_archive(path, {{"x.npy", kNpy}, {"y.npy", kNpy}});
  if (path.extension() == ".csv") {
    write_file(path.parent_path() / "x.npy", kNpy);
    return write_file(path, "A title\r\npath;label;weight;text\nx.npy;cat;0,5;\"a \"\"b\"\"\"\n\nx.npy;dog;2;c\n");
  }
  if (path.extension() != ".h5")
    return write_archive(path, {{"1.cls", "1"}, {"1.npy", kNpy}, {"2.cls", "2"}, {"2.npy", kNpy}});
  Writer writer(path, {.compress = Compression::kGzip});
  for (std::size_t i = 0; i < 5; ++i) {
    const std::vector<float> row(200, 1);
    writer.write({{"x", Value::array(std::span(row), {200})}, {"text", Value::text(std::string(i, 't'))}});
  }
  writer.commit();
}

bool reads_whole(const std::filesystem::path& path) try {
  const DatasetPtr dataset = open(path, {.limits = {.sample_bytes = 1 << 20}});
  Scratch scratch;
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(dataset->size(), 20); ++i) dataset->at(i, scratch);
  return dataset->size() > 0;
} catch (const Error&) {
  return false;
}

}  // namespace

// HDF5 1.10 does not free an object header that fails its checksum. The loader's tests, in a program of their own, show
// that valid files leak nothing.
extern "C" const char* __lsan_default_suppressions() { return "leak:libhdf5"; }

TEST_CASE("a truncated or altered file of any other format reads, or gives an Error") {
  const TemporaryFolder folder;
  const std::filesystem::path path = folder / GENERATE("a.npy", "a.npz", "a.csv", "a.tar", "a.tar.gz", "a.zip", "a.h5");
  const WarningHandler outer = set_warning_handler([](const std::string& /*message*/) {});
  write_source(path);
  CAPTURE(path);
  REQUIRE(reads_whole(path));

  const std::string valid = read_file(path);
  const std::uint64_t rounds = parse_number(environment_variable("DLFEED_CORRUPTION_ROUNDS").value_or("300")).value();
  std::uint64_t noticed = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    Rng rng{round};
    std::string corrupt = valid;
    for (std::uint64_t changes = 1 + rng.below(3); changes > 0; --changes)
      corrupt[rng.below(valid.size())] = static_cast<char>(rng.next());
    write_file(path, rng.chance(0.2) ? valid.substr(0, rng.below(valid.size())) : corrupt);
    noticed += reads_whole(path) ? 0 : 1;
  }
  set_warning_handler(outer);
  CHECK(noticed > rounds / 5);
}
