// dl-tune: finds a loader's best settings, and names its bottleneck.

#include "dlfeed/tune.h"

#include <unistd.h>

#include "core/fail.h"
#include "core/terminal.h"
#include "dlfeed/transforms.h"
#include "tools/program.h"
#include "tools/progress.h"

namespace dlfeed::tools {
namespace {

constexpr const char* kExamples =
    "  dl-tune train.lmdb\n"
    "  dl-tune train.lmdb --batch-size 256 --step-ms 120 --report tune.html\n"
    "  dl-tune /mnt/nfs/train.h5 --preset none --cold\n"
    "  dl-tune 'shards/*.tar' --workers 4,8,16 --json\n";

struct Arguments {
  std::vector<std::string> paths;
  std::string preset;
  int size = 224;
  std::optional<double> step_ms;
  double seconds = TuneOptions().time.count();
  bool pin_memory = false;
  std::string cache_dir;
  std::string report;
  TuneOptions options;
};

void declare(CLI::App& app, Arguments& arguments) {
  const auto add_list = [&](const char* name, std::vector<std::size_t>& list, const char* help, int least, int most) {
    app.add_option(name, list, help)
        ->option_text("N[,N...]")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(least, most));
  };
  app.add_option("DATASET", arguments.paths, "Anything that dlfeed opens; several are shards")
      ->option_text(" ")
      ->required();
  app.add_option("--preset", arguments.preset, "The steps for images\n[train where there are image files]")
      ->option_text("train|eval|none")
      ->check(CLI::IsMember({"train", "eval", "none"}));
  app.add_option("--size", arguments.size, "The side of the images in a batch [224]")
      ->option_text("N")
      ->check(CLI::Range(1, 1 << 14));
  add_list("--batch-size", arguments.options.batch_sizes, "Workers are tried with the first [64]", 1, 1 << 30);
  add_list("--workers", arguments.options.num_workers, "Try only these [search around the CPUs]", 0, 4096);
  app.add_option("--step-ms", arguments.step_ms,
                 "Play a trainer that takes T for a batch, and\nfind the fewest workers that keep it fed")
      ->option_text("T");
  app.add_option("--seconds", arguments.seconds, "For the whole search [20]")->option_text("S");
  app.add_flag("--pin-memory", arguments.pin_memory, "Use page-locked batches");
  app.add_option("--cache-dir", arguments.cache_dir, "Measure the epochs that come from this cache")
      ->option_text("DIR");
  app.add_flag("--cold", arguments.options.cold, "Read past the page cache");
  app.add_option("--report", arguments.report, "Also write a page with charts")->option_text("FILE.html");
}

Steps steps_of(const std::string& preset, int size) {
  using namespace transforms;
  const Normalize normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  if (preset == "eval") return {Resize(size * 256 / 224), CenterCrop(size), normalize};
  return {RandomResizedCrop(size), RandomHorizontalFlip(), normalize};
}

LoaderOptions loader_for(const Schema& schema, const Arguments& arguments) {
  LoaderOptions loader = {.batch_size = 64, .shuffle = arguments.preset != "eval", .pin_memory = arguments.pin_memory};
  if (arguments.preset == "none") return loader;
  for (const Field& field : schema.fields) {
    const bool is_pixels =
        field.kind == Kind::kArray && field.dtype == DType::kUInt8 && field.shape.size() == 3 && field.shape[2] == 3;
    if (field.kind == Kind::kImage || (is_pixels && !arguments.preset.empty()))
      loader.transforms[field.name] = steps_of(arguments.preset, arguments.size);
  }
  if (loader.transforms.empty() && !arguments.preset.empty())
    fail<ArgumentError>("--preset {} needs images, and the dataset has none. Use --preset none.", arguments.preset);
  return loader;
}

DatasetPtr open_dataset(const Program& program, const Arguments& arguments) {
  OpenOptions options = program.open_options();
  options.cache_dir = arguments.cache_dir;
  return open({arguments.paths.begin(), arguments.paths.end()}, options);
}

TuneResult run_trials(const DatasetPtr& dataset, const Arguments& arguments) {
  ProgressBar progress;
  TuneOptions options = arguments.options;
  options.time = Seconds(arguments.seconds);
  if (arguments.step_ms) options.step = Seconds(*arguments.step_ms / 1000);
  options.progress = [&](const TuneProgress& now) {
    const auto& [share, settings] = now;
    progress.show(share, fmt::format("trying {} worker(s), {} a batch", settings.num_workers, settings.batch_size));
    return !is_signalled();
  };
  defer_signals();
  return tune(dataset, loader_for(dataset->schema(), arguments), options);
}

void run_tuning(const Program& program, const Arguments& arguments) {
  if (!arguments.report.empty()) check_can_write(arguments.report, {".html", ".htm"});
  const TuneResult result = run_trials(open_dataset(program, arguments), arguments);
  fmt::print("{}", program.wants_json() ? result.json() + "\n" : result.text(columns_of(STDOUT_FILENO)));
  if (!arguments.report.empty()) write_file(arguments.report, result.html(title_of(arguments.paths)));
  if (result.stopped) fail("Interrupted.");
}

}  // namespace
}  // namespace dlfeed::tools

int main(int argc, char** argv) {
  using namespace dlfeed::tools;
  Program program("dl-tune", "Finds a loader's best settings, and names its bottleneck.", kExamples);
  Arguments arguments;
  declare(program.app(), arguments);
  return program.run(argc, argv, [&] { run_tuning(program, arguments); });
}
