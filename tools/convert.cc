#include "dlfeed/convert.h"

#include <algorithm>
#include <filesystem>

#include "core/fail.h"
#include "core/ranks.h"
#include "core/text.h"
#include "dataset/format_list.h"
#include "dataset/open.h"
#include "dataset/sources.h"
#include "dataset/split.h"
#include "io/compression.h"
#include "tools/program.h"
#include "tools/progress.h"

namespace dlfeed::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kExamples =
    "  dl-convert photos/train train.lmdb\n"
    "  dl-convert photos/train small.lmdb --max-side 512 --quality 90\n"
    "  dl-convert pngs/train fast.lmdb --repack\n"
    "  dl-convert scraped/ clean.lmdb --on-error skip --json > report.json\n"
    "  dl-convert 'part-*.lmdb' all.lmdb --shuffle 0\n"
    "  dl-convert 'shards/*.tar' train.lmdb\n"
    "  dl-convert photos data.lmdb --split train=0.9,val=0.1\n"
    "  dl-convert old.h5 new.h5 --field image=train/x --compress zstd\n"
    "  dl-convert --index 's3://bucket/shards/*.tar'\n"
    "  mpirun -n 8 dl-convert photos/train train.lmdb --shard auto\n";

struct Arguments {
  std::vector<std::string> paths;
  std::string on_error = "fail";
  std::string compress = "none";
  std::optional<std::string> shard;
  /// A name picks a split of the source, and shares make splits of the result.
  std::vector<std::string> splits;
  std::uint64_t seed = 0;
  bool indexes = false;
  ConvertOptions options;
};

void declare(CLI::App& app, Arguments& arguments) {
  ConvertOptions& options = arguments.options;
  // CLI11 would take -1 for the largest number.
  const CLI::Validator whole(
      [](const std::string& text) { return parse_number(text) ? "" : "not a whole number: " + text; }, "");
  app.add_option(
         "PATHS", arguments.paths,
         "SOURCE... DEST: folders, datasets, manifests,\narchives or globs, and then a name that ends\nin .lmdb or .h5")
      ->option_text(" ")
      ->required();
  app.add_option("-j,--jobs", options.jobs, "Threads [one for each CPU]")->option_text("N")->check(CLI::Range(1, 4096));
  app.add_flag("--overwrite", options.overwrite, "Replace DEST, once the new dataset is whole");
  app.add_option("--on-error", arguments.on_error, "Stop at a bad sample, or leave it out [fail]")
      ->option_text("fail|skip")
      ->check(CLI::IsMember({"fail", "skip"}));
  app.add_option("--max-side", options.max_side, "Shrink images whose longer side exceeds N")
      ->option_text("N")
      ->check(CLI::Range(1, 1 << 30));
  auto* quality = app.add_option("--quality", options.quality,
                                 "Store all photos as JPEG of quality 1 to 100\n[only shrunken ones, at 90]")
                      ->option_text("Q")
                      ->check(CLI::Range(1, 100));
  app.add_flag("--raw", options.raw, "Store decoded pixels")->option_text(" ")->excludes(quality);
  app.add_flag("--repack", options.repack, "Store the same pixels in the form that loads\nfastest")->option_text(" ");
  app.add_option("--compress", arguments.compress, "For arrays, text and raw pixels [none]")
      ->option_text("none|zstd|gzip")
      ->check(CLI::IsMember({"none", "zstd", "gzip"}));
  app.add_flag_callback(
      "--no-seek-index", [&options] { options.seek_index = false; },
      "Leave out the JPEG seek index: 3% fewer bytes,\nand slower decoding");
  app.add_option("--shuffle", options.shuffle, "Store the samples in random order")->option_text("SEED")->check(whole);
  app.remove_option(app.get_option("--split"));
  app.add_option("--split", arguments.splits,
                 "Write DEST-NAME for each, with its share of each\nclass. A bare NAME picks a split of SOURCE")
      ->option_text("NAME=SHARE,...")
      ->allow_extra_args(false);
  app.add_option("--seed", arguments.seed, "For the shares of --split [0]")->option_text("N")->check(whole);
  app.add_option("--shard", arguments.shard,
                 "Convert part I of N, counted from 0, into DEST.\nauto takes both from mpirun, srun or torchrun")
      ->option_text("I/N|auto");
  CLI::Option* const index =
      app.add_flag("--index", arguments.indexes,
                   "Convert nothing, and take no DEST: store each\nSOURCE's index, with which it opens quickly");
  index->option_text(" ");
  for (const char* name :
       {"--max-side", "--quality", "--raw", "--repack", "--compress", "--no-seek-index", "--shuffle", "--shard"})
    index->excludes(app.get_option(name));
}

Shard parse_shard(const std::string& text) {
  if (text == "auto") {
    const Ranks ranks = current_ranks();
    return {ranks.rank, ranks.world_size};
  }
  const std::size_t slash = text.find('/');
  const auto index = parse_number(text.substr(0, slash));
  const auto count = slash == std::string::npos ? std::nullopt : parse_number(text.substr(slash + 1));
  if (!index || !count) fail<ArgumentError>("--shard takes I/N, as in 0/8, or auto, but got '{}'.", text);
  return {*index, *count};
}

std::vector<Split> parse_shares(const Arguments& arguments) {
  std::vector<Split> splits;
  for (const std::string& text : arguments.splits) {
    for (const std::string_view each : split(text.find('=') != std::string::npos ? std::string_view(text) : "", ",")) {
      const std::size_t equals = each.find('=');
      const std::optional<double> share =
          equals != std::string_view::npos ? parse_as<double>(each.substr(equals + 1)) : std::nullopt;
      if (!share) fail<ArgumentError>("--split takes names and shares, as in train=0.9,val=0.1, but got '{}'.", each);
      splits.push_back({std::string(each.substr(0, equals)), *share});
    }
  }
  if (!splits.empty()) check_splits(splits);
  return splits;
}

OpenOptions open_options(const Program& program, const Arguments& arguments) {
  OpenOptions options = program.open_options();
  for (const std::string& text : arguments.splits) {
    if (text.find('=') == std::string::npos) options.split = text;
  }
  return options;
}

/// Replacing a destination would destroy any source that is it, or lies in it.
std::vector<fs::path> sources_outside(const std::vector<fs::path>& destinations,
                                      const std::vector<fs::path>& patterns) {
  const auto is_url = [](const fs::path& path) { return io::is_url(path.native()); };
  std::vector<fs::path> local;
  std::vector<fs::path> sources;
  std::ranges::partition_copy(patterns, std::back_inserter(sources), std::back_inserter(local), is_url);
  if (local.empty()) return sources;
  const Sources found = expand_sources(local);
  if (!found.warning.empty()) warn(found.warning);
  sources.insert(sources.end(), found.paths.begin(), found.paths.end());
  for (const fs::path& destination : destinations) {
    if (!fs::exists(destination)) continue;
    const fs::path target = fs::canonical(destination);
    const auto lies_in_target = [&](const fs::path& source) {
      return !is_url(source) && std::ranges::mismatch(target, fs::canonical(source)).in1 == target.end();
    };
    // A glob may match the result of the last run.
    std::erase_if(sources, [&](const fs::path& source) {
      return lies_in_target(source) && std::ranges::count(patterns, source) == 0;
    });
    if (sources.empty() || std::ranges::any_of(sources, lies_in_target)) {
      fail<ArgumentError>("{} cannot be both read and written. Choose another name for the result.",
                          destination.string());
    }
  }
  return sources;
}

void print_summary(const Dataset& source, const ConvertSummary& summary, double seconds) {
  for (const Problem& sample : summary.skipped) fmt::print(stderr, "Skipped {}\n", printable(sample.message));
  const std::size_t classes = source.schema().classes.size();
  fmt::print("{}: {} samples{}, {}, in {:.1f} s", printable(summary.path.string()), summary.samples,
             classes == 0 ? "" : fmt::format(" of {} classes", classes), size_text(summary.bytes_written), seconds);
  if (summary.recoded != 0) fmt::print("; {} recoded", summary.recoded);
  if (!summary.skipped.empty()) fmt::print("; {} skipped", summary.skipped.size());
  fmt::print("\n");
}

nlohmann::ordered_json to_json(const Dataset& source, const ConvertSummary& summary, double seconds) {
  auto problems = nlohmann::ordered_json::array();
  for (const Problem& sample : summary.skipped) {
    problems.push_back({{"index", sample.index}, {"key", sample.key}, {"message", sample.message}});
  }
  return {{"destination", summary.path.string()},
          {"samples", summary.samples},
          {"num_classes", source.schema().classes.size()},
          {"recoded", summary.recoded},
          {"skipped", summary.skipped.size()},
          {"bytes_read", summary.bytes_read},
          {"bytes_written", summary.bytes_written},
          {"seconds", seconds},
          {"problems", problems}};
}

void run_indexing(const Program& program, const Arguments& arguments) {
  if (!parse_shares(arguments).empty()) fail<ArgumentError>("--index converts nothing, and so makes no splits.");
  auto all = nlohmann::ordered_json::array();
  for (const WrittenIndex& index :
       write_indexes({arguments.paths.begin(), arguments.paths.end()}, open_options(program, arguments))) {
    all.push_back({{"index", index.path}, {"samples", index.samples}, {"bytes_written", index.bytes}});
    if (!program.wants_json())
      fmt::print("{}: {} samples, {}\n", printable(index.path), index.samples, size_text(index.bytes));
  }
  if (program.wants_json()) print_json({{"indexes", all}});
}

void run_conversion(const Program& program, const Arguments& arguments) {
  if (arguments.paths.size() < 2) fail<ArgumentError>("Give a SOURCE and a DEST. Run with --help for examples.");
  const fs::path destination = arguments.paths.back();
  format_for_destination(destination);  // A wrong name should not wait for the scan of the sources.
  const std::vector<Split> splits = parse_shares(arguments);
  std::vector<fs::path> destinations(splits.empty() ? 1 : 0, destination);
  for (const Split& each : splits) destinations.push_back(split_destination(destination, each));
  const std::vector<fs::path> sources =
      sources_outside(destinations, {arguments.paths.begin(), arguments.paths.end() - 1});
  const DatasetPtr source = open_to_convert(sources, open_options(program, arguments), destinations[0]);
  ConvertOptions options = arguments.options;
  options.on_error = arguments.on_error == "skip" ? OnError::kSkip : OnError::kRaise;
  options.compress = io::compression_named(arguments.compress);
  if (arguments.shard) options.shard = parse_shard(*arguments.shard);
  std::optional<ProgressBar> progress(std::in_place);
  options.progress = [&](const Progress& now) {
    stop_if_signalled();
    progress->update(now.done, now.total);
  };
  defer_signals();
  const std::vector<ConvertSummary> summaries =
      splits.empty() ? std::vector{convert(*source, destination, options)}
                     : convert_splits(source, destination, splits, arguments.seed, options);
  const double seconds = progress->seconds();
  progress.reset();

  nlohmann::ordered_json by_split;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    if (!program.wants_json()) print_summary(*source, summaries[i], seconds);
    if (!splits.empty()) by_split["splits"][splits[i].name] = to_json(*source, summaries[i], seconds);
  }
  if (program.wants_json()) print_json(splits.empty() ? to_json(*source, summaries[0], seconds) : by_split);
}

}  // namespace
}  // namespace dlfeed::tools

int main(int argc, char** argv) {
  using namespace dlfeed::tools;
  Program program("dl-convert", "Converts images and datasets to LMDB or HDF5, and checks each image.", kExamples);
  Arguments arguments;
  declare(program.app(), arguments);
  return program.run(argc, argv, [&] { (arguments.indexes ? run_indexing : run_conversion)(program, arguments); });
}
