#include "dataset/convert.h"

#include <algorithm>
#include <deque>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "core/roles.h"
#include "dataset/destination.h"
#include "dataset/pipeline.h"
#include "dataset/reading.h"
#include "dataset/recode.h"
#include "dataset/shards.h"
#include "dataset/split.h"
#include "dataset/spool.h"
#include "samplers/permutation.h"

namespace dlfeed {
namespace {

void check_options(const Dataset& source, const ConvertOptions& options) {
  for (const Field& field : source.schema().fields) check_field_name(field.name);
  if (options.max_side.value_or(1) < 1) fail<ArgumentError>("The longest side must be at least 1.");
  if (const int quality = options.quality.value_or(1); quality < 1 || quality > 100) {
    fail<ArgumentError>("The quality must be from 1 to 100, not {}.", quality);
  }
  if (const auto& shard = options.shard; shard && shard->index >= shard->count) {
    fail<ArgumentError>("There is no shard {} of {}: they count from 0.", shard->index, shard->count);
  }
  if (options.on_error == OnError::kResample)
    fail<ArgumentError>("A conversion can skip a bad sample, but not resample.");
  if (options.raw && options.quality) fail<ArgumentError>("Raw pixels have no quality. Ask for one or the other.");
}

void warn_of_annotations(const Schema& schema, const ConvertOptions& options) {
  if (const std::vector<std::string> names = possible_boxes(schema); options.max_side && !names.empty()) {
    warn(fmt::format(
        R"(The images shrink, and {0} stays as it is, though it may hold boxes. If those are in pixels, give the role: --boxes {1}=xyxy, or boxes={{"{1}": "xyxy"}} in Python, with xywh or cxcywh if that is their format.)",
        quoted_list(names, std::identity()), names[0]));
  }
  if (options.compress == Compression::kNone &&
      std::ranges::any_of(schema.fields, is_instance_masks, &Field::annotation))
    warn(
        R"(Each object's mask takes a byte for each pixel of its image. --compress zstd, or compress="zstd", saves nearly all of that.)");
}

/// Shards belong together only if they come from the same samples by the same options.
std::optional<formats::ShardMark> shard_mark(const Dataset& source, const ConvertOptions& options) {
  if (!options.shard) return std::nullopt;
  const std::string settings =
      fmt::format("{} {} {} {} {} {} {} {}{}", options.shard->count, static_cast<int>(options.on_error),
                  options.max_side.value_or(0), options.quality.value_or(0), options.raw, options.shuffle.has_value(),
                  options.shuffle.value_or(0),
                  quoted_list(source.schema().fields,
                              [](const Field& field) { return field.name + description_of(field.annotation); }),
                  options.repack ? " repack" : "");
  return formats::ShardMark{options.shard->index, options.shard->count,
                            checksum(bytes_of(settings), source.fingerprint())};
}

/// One sample, between the threads that prepare it and the one that appends it.
struct Prepared {
  std::uint64_t index = 0;
  /// The sample's index in the result.
  std::uint64_t turn = 0;
  std::vector<std::byte> packed{};
  std::uint64_t bytes_read = 0;
  std::uint64_t recoded = 0;
  std::exception_ptr error{};
};

class Conversion {
 public:
  Conversion(const Dataset& source, const std::filesystem::path& path, ConvertOptions options)
      : source_(source),
        options_(std::move(options)),
        limits_(source.limits()),
        fields_(all_fields(source.schema())),
        destination_(path, {.overwrite = options_.overwrite, .compress = options_.compress, .limits = limits_}) {
    summary_.path = path;
    const Shard shard = options_.shard.value_or(Shard{});
    const auto start_of = [&](std::uint64_t index) {
      return static_cast<std::uint64_t>(static_cast<__uint128_t>(source.size()) * index / shard.count);
    };
    begin_ = start_of(shard.index);
    end_ = start_of(shard.index + 1);
    if (options_.shuffle) order_.emplace(source.size(), Rng{*options_.shuffle});
    if (order_ && source.blocks().most_at_once) read_in_stored_order();
  }

  void write(const Pipeline& pipeline) {
    copy_samples(pipeline);
    if (summary_.samples == 0 && !summary_.skipped.empty() && end_ - begin_ == source_.size()) {
      fail("Every sample is bad, so nothing was written. The first: {}", summary_.skipped[0].message);
    }
    if (spool_) {
      spool_->drain([&](std::span<std::byte> packed) {
        destination_.writer().append(packed);
        report_progress();
      });
    }
    destination_.finish(recoded_schema(source_.schema(), options_), shard_mark(source_, options_));
  }

  ConvertSummary publish() {
    summary_.bytes_written = destination_.publish();
    return summary_;
  }

 private:
  /// In shuffled order, such a source would decompress each block again and again.
  void read_in_stored_order() {
    for (std::uint64_t place = begin_; place < end_; ++place)
      turns_by_index_.emplace_back(order_->index(place), place - begin_);
    std::ranges::sort(turns_by_index_);
    spool_.emplace(destination_.spare_path(), end_ - begin_);
  }

  /// The index and the turn of the sample that is read at this place.
  std::pair<std::uint64_t, std::uint64_t> sample_at(std::uint64_t place) const {
    if (spool_) return turns_by_index_[place - begin_];
    return {order_ ? order_->index(place) : place, place - begin_};
  }

  void copy_samples(const Pipeline& pipeline) {
    // The samples wait here and not in the pipeline, which does not destroy its tokens when an exception ends it.
    std::vector<Prepared> in_flight(pipeline.depth());
    const auto work = [&](std::uint64_t at) {
      const auto [index, turn] = sample_at(at);
      return &(in_flight[at % in_flight.size()] = prepare(index, turn));
    };
    const auto store = [&](Prepared* sample) { append(*sample); };
    pipeline.run(begin_, end_,
                 tbb::make_filter<std::uint64_t, Prepared*>(tbb::filter_mode::parallel, work) &
                     tbb::make_filter<Prepared*, void>(tbb::filter_mode::serial_in_order, store));
  }

  Prepared prepare(std::uint64_t index, std::uint64_t turn) {
    thread_local Scratch scratch;
    scratch.reset();
    Prepared sample = {.index = index, .turn = turn};
    try {
      const std::span<Value> values = scratch.allocate<Value>(fields_.size());
      sample.bytes_read = read_checked(source_, {index, fields_, values, scratch});
      sample.recoded = check_and_recode(source_.schema(), values, options_, limits_, scratch);
      const std::span<std::byte> packed = destination_.writer().pack(values, source_.key(index), scratch);
      sample.packed.assign(packed.begin(), packed.end());
    } catch (...) {
      // It waits for its turn, so that the first bad sample is the one reported, whatever the number of jobs.
      const bool skips = options_.on_error == OnError::kSkip;
      sample.error = with_sample_context(
          source_, index, skips ? "" : "Mend or remove it, or leave bad samples out with --on-error skip.");
    }
    return sample;
  }

  void append(Prepared& sample) {
    summary_.bytes_read += sample.bytes_read;
    if (sample.error) {
      skip_or_throw(sample);
    } else {
      spool_ ? spool_->put(sample.turn, sample.packed) : destination_.writer().append(sample.packed);
      summary_.recoded += sample.recoded;
      ++summary_.samples;
    }
    report_progress();
  }

  void report_progress() const {
    if (options_.progress) options_.progress({summary_.samples + summary_.skipped.size(), end_ - begin_});
  }

  void skip_or_throw(const Prepared& sample) {
    try {
      std::rethrow_exception(sample.error);
    } catch (const SampleError& error) {
      if (options_.on_error != OnError::kSkip) throw;
      summary_.skipped.push_back({sample.index, key_if_readable(sample.index), error.what()});
    }
  }

  std::string key_if_readable(std::uint64_t index) const {
    try {
      return source_.key(index);
    } catch (const SampleError&) {
      return "";
    }
  }

  const Dataset& source_;
  ConvertOptions options_;
  Limits limits_;
  std::vector<std::size_t> fields_;
  std::optional<samplers::Permutation> order_;
  std::uint64_t begin_;
  std::uint64_t end_;
  Destination destination_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> turns_by_index_;
  std::optional<Spool> spool_;
  ConvertSummary summary_;
};

std::filesystem::path path_to_write(const std::filesystem::path& destination, const ConvertOptions& options) {
  return options.shard ? shard_destination(destination, *options.shard) : destination;
}

}  // namespace

ConvertSummary convert(const Dataset& source, const std::filesystem::path& destination, const ConvertOptions& options) {
  check_options(source, options);
  warn_of_annotations(source.schema(), options);
  return convert_unchecked(source, destination, options);
}

ConvertSummary convert_unchecked(const Dataset& source, const std::filesystem::path& destination,
                                 const ConvertOptions& options) {
  const Pipeline pipeline(options.jobs, source);
  Conversion conversion(source, path_to_write(destination, options), options);
  conversion.write(pipeline);
  return conversion.publish();
}

std::vector<ConvertSummary> convert_splits(const DatasetPtr& source, const std::filesystem::path& destination,
                                           const std::vector<Split>& splits, std::uint64_t seed,
                                           const ConvertOptions& options) {
  check_options(*source, options);
  warn_of_annotations(source->schema(), options);
  check_splits(splits);
  const Pipeline pipeline(options.jobs, *source);
  const std::vector<std::vector<std::uint64_t>> indices = split_indices(*source, splits, seed);
  std::vector<DatasetPtr> parts;
  std::deque<Conversion> conversions;
  std::uint64_t done = 0;
  ConvertOptions of_part = options;
  for (std::size_t i = 0; i < splits.size(); done += indices[i++].size()) {
    const std::uint64_t shards = options.shard.value_or(Shard()).count;
    if (options.progress)
      of_part.progress = [&, done, shards](const Progress& now) {
        options.progress({done / shards + now.done, source->size() / shards});
      };
    if (indices[i].empty())
      fail<ArgumentError>("The split '{}' would get none of the {} samples.", splits[i].name, source->size());
    parts.push_back(subset(source, indices[i]));
    conversions.emplace_back(*parts.back(), path_to_write(split_destination(destination, splits[i]), options), of_part);
  }
  for (Conversion& conversion : conversions) conversion.write(pipeline);
  std::vector<ConvertSummary> summaries;
  for (std::size_t i = 0; i < splits.size(); ++i) {
    for (Problem& skipped : summaries.emplace_back(conversions[i].publish()).skipped)
      skipped.index = indices[i][skipped.index];
  }
  return summaries;
}

}  // namespace dlfeed
