#pragma once

// Datasets, work and loaders whose time passes on a SimulatedClock.

#include "core/stopwatch.h"
#include "loader/loader_impl.h"
#include "tests/support/datasets.h"
#include "tests/support/memory_file_system.h"
#include "tests/support/simulated_clock.h"

inline constexpr std::int64_t kNumbersInRow = 1350;
inline constexpr double kBytesInRow = 8 * kNumbersInRow;

/// Puts a dataset into `store`, and opens it. Its field `x` repeats the sample's index.
inline dlfeed::DatasetPtr open_rows(const std::shared_ptr<MemoryFileSystem>& store, const std::string& name,
                                    std::uint64_t samples, dlfeed::OpenOptions options = {}) {
  const TemporaryFolder folder;
  dlfeed::Writer writer(folder / name);
  for (std::uint64_t i = 0; i < samples; ++i) {
    const std::vector<std::uint64_t> row(kNumbersInRow, i);
    writer.write({{"x", dlfeed::Value::array(std::span(row), {kNumbersInRow})}});
  }
  writer.commit();
  store->add_all(folder.path(), "/memory/");
  options.filesystem = store;
  return dlfeed::open("/memory/" + name, options);
}

/// A map that takes `time` for each sample, as native work would.
inline dlfeed::Map native_work(const SimulatedClock& clock, dlfeed::Seconds time) {
  return [&clock, time](dlfeed::MapContext& /*context*/) { clock.sleep_for(time); };
}

/// A map that holds one lock for `time`, and reports that to the stopwatch as a Python callable does.
inline dlfeed::Map python_work(const SimulatedClock& clock, dlfeed::Seconds time) {
  return [&clock, time, gil = std::make_shared<std::mutex>()](dlfeed::MapContext& context) {
    const dlfeed::detail::Timed waiting(context.stopwatch, dlfeed::detail::Work::kGil);
    const std::lock_guard lock(*gil);
    const dlfeed::detail::Timed calling(context.stopwatch, dlfeed::detail::Work::kCallables);
    clock.sleep_for(time);
  };
}

class SimulatedLoader {
 public:
  SimulatedLoader(dlfeed::DatasetPtr dataset, const dlfeed::LoaderOptions& options, const SimulatedClock& clock)
      : impl_(std::make_shared<dlfeed::detail::LoaderImpl>(std::move(dataset), options,
                                                           dlfeed::detail::InternalOptions{.clock = &clock})) {}
  ~SimulatedLoader() { impl_->close(std::nullopt); }
  SimulatedLoader(const SimulatedLoader&) = delete;
  SimulatedLoader& operator=(const SimulatedLoader&) = delete;

  /// Runs one epoch, and returns the stats after it.
  dlfeed::Stats for_each_batch(const std::function<void(const dlfeed::Batch&)>& train = [](const dlfeed::Batch&) {}) {
    std::optional<std::uint64_t> iteration;
    while (const std::optional<dlfeed::Batch> batch = impl_->next(iteration)) train(*batch);
    return impl_->stats();
  }

 private:
  std::shared_ptr<dlfeed::detail::LoaderImpl> impl_;
};
