// dl-tune: finds a loader's best settings, and names its bottleneck.

#include "dlfeed/tune.h"

#include <unistd.h>

#include <set>

#include "core/fail.h"
#include "core/terminal.h"
#include "tools/presets.h"
#include "tools/program.h"
#include "tools/progress.h"

namespace dlfeed::tools {
namespace {

constexpr const char* kExamples =
    "  dl-tune train.lmdb\n"
    "  dl-tune train.lmdb --batch-size 256 --step-ms 120 --report tune.html\n"
    "  dl-tune /mnt/nfs/train.h5 --preset none --cold\n"
    "  dl-tune 'shards/*.tar' --workers 4,8,16 --json\n"
    "  dl-tune my_data:make_dataset --batch-size 128\n";

struct Arguments {
  std::vector<std::string> paths;
  std::string preset;
  int size = 224;
  std::optional<double> step_ms;
  double seconds = TuneOptions().time.count();
  bool pin_memory = false;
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
  app.add_option("DATASET", arguments.paths,
                 "Anything that dlfeed opens; several are shards.\nOr MODULE:FUNCTION, which returns a PyTorch dataset")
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
  app.add_flag("--cold", arguments.options.cold, "Read past the page cache");
  app.add_option("--report", arguments.report, "Also write a page with charts")->option_text("FILE.html");
}

DatasetPtr open_dataset(const Program& program, const Arguments& arguments) {
  return open({arguments.paths.begin(), arguments.paths.end()}, program.open_options());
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
  LoaderOptions loader = loader_for(dataset->schema(), arguments.preset, arguments.size);
  loader.pin_memory = arguments.pin_memory;
  return tune(dataset, loader, options);
}

/// Whether it is `module:function` or `file.py:function`, and no file has that name.
bool names_function(const std::string& path) {
  const std::size_t colon = path.rfind(':');
  if (colon == std::string::npos || colon == 0 || colon + 1 == path.size()) return false;
  const auto is_in_name = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '.';
  };
  const std::string module = path.substr(0, colon);
  std::error_code ignored;
  return std::ranges::all_of(path.substr(colon + 1), is_in_name) &&
         (module.ends_with(".py") || std::ranges::all_of(module, is_in_name)) &&
         !std::filesystem::exists(path, ignored);
}

/// The interpreter that the wheel's launcher names, or else the one that is installed beside this program.
std::string python_program() {
  if (const char* const named = std::getenv("DLFEED_PYTHON")) return named;  // NOLINT(concurrency-mt-unsafe)
  const std::filesystem::path beside = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "python3";
  return std::filesystem::exists(beside) ? beside.string() : "python3";
}

/// Replaces this process with Python, which gets the options as JSON.
[[noreturn]] void tune_in_python(Program& program, const Arguments& arguments) {
  static const std::set<std::string> supported = {"DATASET",   "--batch-size", "--workers", "--step-ms",
                                                  "--seconds", "--pin-memory", "--report",  "--json"};
  for (const CLI::Option* const option : program.app().parse_order()) {
    if (!supported.contains(option->get_name()))
      fail<ArgumentError>("{} is for files. A function's dataset has its own steps and storage.", option->get_name());
  }
  nlohmann::json options = {{"batch_size", arguments.options.batch_sizes},
                            {"num_workers", arguments.options.num_workers},
                            {"seconds", arguments.seconds},
                            {"pin_memory", arguments.pin_memory},
                            {"json", program.wants_json()}};
  if (arguments.step_ms) options["step_ms"] = *arguments.step_ms;
  const std::string python = python_program();
  execlp(python.c_str(), python.c_str(), "-m", "dlfeed._tune_program", arguments.paths[0].c_str(),
         options.dump().c_str(), arguments.report.c_str(), nullptr);
  fail("Cannot run {}, which {} needs: {}.", python, arguments.paths[0], system_message(errno));
}

void run_tuning(Program& program, const Arguments& arguments) {
  if (!arguments.report.empty()) check_can_write(arguments.report, {".html", ".htm"});
  if (arguments.paths.size() == 1 && names_function(arguments.paths[0])) tune_in_python(program, arguments);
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
