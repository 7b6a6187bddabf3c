// Time and memory for a dataset of very many small samples: many-samples FOLDER [COUNT]

#include <fcntl.h>

#include <chrono>
#include <cstdio>

#include "dlfeed/dlfeed.h"
#include "io/descriptor.h"
#include "tests/support/files.h"

namespace {

namespace fs = std::filesystem;

/// Runs `work`, and prints its time and the process's peak memory so far.
template <typename Work>
void measure(const char* what, Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  std::printf("%-28s %10.4f s   peak %4.0f MB\n", what,
              dlfeed::Seconds(std::chrono::steady_clock::now() - start).count(),
              static_cast<double>(kernel_figure("/proc/self/status", "VmHWM:")) * 1024 / 1e6);
}

void write_samples(const fs::path& path, std::int64_t count) {
  dlfeed::Writer writer(path);
  dlfeed::Scratch scratch;
  std::array<float, 8> features{};
  for (std::int64_t i = 0; i < count; ++i, scratch.reset()) {
    features.fill(static_cast<float>(i));
    writer.write(
        {{"x", dlfeed::Value::array(std::span<float>(features), {8})}, {"label", dlfeed::Value::scalar(i, scratch)}});
  }
  writer.commit();
}

void drop_from_page_cache(const fs::path& folder) {
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    posix_fadvise(dlfeed::io::Descriptor(open(file.path().c_str(), O_RDONLY)).get(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

void run_shuffled_epoch(const dlfeed::DatasetPtr& dataset) {
  dlfeed::Loader loader(dataset, {.batch_size = 1024, .shuffle = true});
  std::uint64_t sum = 0;
  for (const dlfeed::Batch& batch : loader) {
    for (const std::int64_t label : batch["label"].as<std::int64_t>()) sum += label;
  }
  if (sum != dataset->size() * (dataset->size() - 1) / 2) throw dlfeed::Error("The epoch's labels do not add up.");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw dlfeed::ArgumentError("usage: many-samples FOLDER [COUNT]");
  const fs::path path = fs::path(argv[1]) / "many-samples.lmdb";
  dlfeed::DatasetPtr dataset;
  measure("write", [&] { write_samples(path, argc > 2 ? std::stoll(argv[2]) : 10'000'000); });
  measure("open", [&] { dataset = dlfeed::open(path); });
  measure("shuffled epoch", [&] { run_shuffled_epoch(dataset); });
  drop_from_page_cache(path);
  measure("open, cold", [&] { dataset = dlfeed::open(path); });
  fs::remove(path / "offsets.v1");
  drop_from_page_cache(path);
  measure("open, cold, no offset table", [&] { dataset = dlfeed::open(path); });
  fs::remove_all(path);
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
