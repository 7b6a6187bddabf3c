#include "tune/conversions.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/index.h"
#include "core/memory_share.h"
#include "core/roles.h"
#include "dataset/convert.h"
#include "dataset/field_view.h"
#include "dlfeed/open.h"
#include "io/atomic_output.h"
#include "loader/pipeline_config.h"
#include "tune/trials.h"

namespace dlfeed::tuning {
namespace {

constexpr std::uint64_t kMostImages = 128;
/// The share of the search's time that converting one sample of the data may take.
constexpr double kTimeToConvert = 0.05;
constexpr std::size_t kRounds = 3;

std::string caveat_on_roles(const Schema& stored, const Schema& in_loader) {
  std::vector<std::string> names = possible_boxes(in_loader);
  for (std::size_t i = 0; i < stored.fields.size(); ++i) {
    const Field& field = in_loader.fields[i];
    if (field.kind == Kind::kArray && field.annotation.role != stored.fields[i].annotation.role)
      names.push_back(field.name);
  }
  if (names.empty()) return "";
  return fmt::format(
      " If {} is in pixels, it would no longer fit: also give its role, with --boxes, --keypoints or --masks.",
      quoted_list(names, std::identity()));
}

/// More than the CPU's caches hold, where the fields' shapes tell.
std::uint64_t rows_to_rechunk(const Schema& schema) {
  constexpr std::uint64_t kBytes = std::uint64_t{64} << 20;
  constexpr std::uint64_t kMostRows = 2048;
  std::uint64_t bytes_in_row = 1;
  for (const Field& field : schema.fields) {
    if (field.kind == Kind::kArray && std::ranges::count(field.shape, kVaries) == 0)
      bytes_in_row += field.shape.elements() * size_of(field.dtype);
  }
  return std::clamp<std::uint64_t>(kBytes / bytes_in_row, 2, kMostRows);
}

double bytes_in_sample(const Measurement& measurement) {
  return static_cast<double>(measurement.bytes_read) / static_cast<double>(measurement.samples);
}

class Converter {
 public:
  Converter(DatasetPtr dataset, const LoaderOptions& loader, const TuneSettings& settings, const TuneOptions& options,
            const detail::Clock& clock)
      : dataset_(std::move(dataset)),
        loader_(loader),
        of_sample_(loader),
        settings_(settings),
        options_({.time = options.time}),
        clock_(clock) {
    // A sampler's indices are those of the whole dataset.
    of_sample_.shuffle = loader.shuffle || std::exchange(of_sample_.sampler, nullptr) != nullptr;
    if (options.progress)
      options_.progress = [&options](const TuneProgress& now) { return options.progress({1, now.under_trial}); };
  }

  /// The first rows come from few chunks. They are compared with the whole dataset, because the chunk cache would hold
  /// them all. The new rows are not compressed, and are read past the page cache unless all of them would fit in it.
  std::optional<ConversionTrial> rechunk() const {
    const auto first_rows = [](std::uint64_t count) { return spread_over(count, count); };
    return attempt([&](const std::filesystem::path& folder) {
      const Converted sample = convert(first_rows, rows_to_rechunk(dataset_->schema()), folder / "sample.h5", {});
      const std::uint64_t bytes_in_row = sample.summary.bytes_written / sample.summary.samples;
      const bool is_cold = bytes_in_row > job_memory() / dataset_->size();
      return std::optional(compare(Trials(dataset_, loader_, options_, clock_), sample, is_cold));
    });
  }

  /// Empty where the options change no image.
  std::optional<ConversionTrial> recode(const ConvertOptions& options) const {
    const auto spread = [&](std::uint64_t count) { return spread_over(dataset_->size(), count); };
    return attempt([&](const std::filesystem::path& folder) -> std::optional<ConversionTrial> {
      const Converted sample = convert(spread, kMostImages, folder / "sample.lmdb", options);
      if (sample.summary.recoded == 0) return std::nullopt;
      return compare(trials_on(sample.before, options_), sample, /*is_cold=*/false);
    });
  }

 private:
  struct Converted {
    DatasetPtr before;
    ConvertSummary summary;
  };
  struct OutOfTime {
    std::uint64_t done;
  };

  /// Calls `trial` with a temporary folder.
  template <typename Trial>
  static std::optional<ConversionTrial> attempt(const Trial& trial) try {
    const io::AtomicOutput unpublished(std::filesystem::temp_directory_path() / "dlfeed-tune");
    return trial(unpublished.temporary_path().parent_path());
  } catch (const Error&) {
    // A bad sample, no room on the disk, or steps that need the images as large as they are.
    return std::nullopt;
  } catch (const std::filesystem::filesystem_error&) {
    return std::nullopt;
  }

  /// Converts `indices_of(most)`, or if that takes too long, as many samples as there was time for.
  template <typename Indices>
  Converted convert(const Indices& indices_of, std::uint64_t most, const std::filesystem::path& path,
                    ConvertOptions options) const {
    options.jobs = std::max<std::size_t>(settings_.num_workers, 1);
    const auto run = [&](std::uint64_t count, std::optional<detail::TimePoint> start) {
      options.progress = [&](const Progress& now) {
        if (start && now.done < count && clock_.now() - *start > kTimeToConvert * options_.time)
          throw OutOfTime{now.done};
      };
      const DatasetPtr before = subset(dataset_, indices_of(count));
      return Converted{before, convert_unchecked(*with_roles(before, detail::roles_in(loader_)), path, options)};
    };
    try {
      return run(std::min(most, dataset_->size()), clock_.now());
    } catch (const OutOfTime& stop) {
      if (options_.progress && !options_.progress({1, settings_})) throw Stopped();
      return run(std::max<std::uint64_t>(stop.done, 1), std::nullopt);
    }
  }

  /// The sample is repeated, so that the ends of epochs are rare.
  Trials trials_on(const DatasetPtr& sample, const TuneOptions& options) const {
    constexpr std::uint64_t kBatchesInEpoch = 32;
    std::vector<std::uint64_t> indices(round_up(kBatchesInEpoch * settings_.batch_size, sample->size()));
    for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = i % sample->size();
    return {subset(sample, std::move(indices)), of_sample_, options, clock_};
  }

  ConversionTrial compare(Trials before, const Converted& sample, bool is_cold) const {
    const ConvertSummary& summary = sample.summary;
    TuneOptions of_after = options_;
    of_after.cold = is_cold;
    Trials after = trials_on(open(summary.path, {.limits = dataset_->limits()}), of_after);
    std::array<double, kRounds> ratios{};
    for (double& ratio : ratios) {
      const double old_rate = before.measure(settings_);
      ratio = after.measure(settings_) / old_rate;
    }
    std::ranges::sort(ratios);
    return {.samples = summary.samples,
            .samples_per_second = after.results()[0].samples_per_second,
            .faster = ratios[kRounds / 2],
            .fewer_bytes = bytes_in_sample(before.results()[0]) / bytes_in_sample(after.results()[0]),
            .slow_share = before.slow_share()};
  }

  DatasetPtr dataset_;
  const LoaderOptions& loader_;
  LoaderOptions of_sample_;
  TuneSettings settings_;
  TuneOptions options_;
  const detail::Clock& clock_;
};

}  // namespace

Conversions try_conversions(const DatasetPtr& dataset, const LoaderOptions& loader, const TuneSettings& settings,
                            std::int64_t side_in_batch, const TuneOptions& options, const detail::Clock& clock) {
  const Converter converter(dataset, loader, settings, options, clock);
  const Schema& schema = dataset->schema();
  Conversions tried;
  if (dataset->blocks().most_at_once) tried.rechunking = converter.rechunk();
  if (std::ranges::count(schema.fields, Kind::kImage, &Field::kind) == 0) return tried;

  // This leaves a photo of the usual shape a shorter side of 8/7 of the batch's, as evaluation wants.
  const int max_side = static_cast<int>(round_up<std::int64_t>(side_in_batch * 3 / 2, 32));
  if (const auto trial = max_side != 0 ? converter.recode({.max_side = max_side}) : std::nullopt)
    tried.shrinking = {*trial, max_side, caveat_on_roles(schema, with_roles(schema, detail::roles_in(loader)))};
  tried.repacking = converter.recode({.repack = true});
  return tried;
}

}  // namespace dlfeed::tuning
