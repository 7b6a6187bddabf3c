// dl-inspect: says what a dataset holds, checks it, and draws some of it.

#include <unistd.h>

#include <algorithm>

#include "core/fail.h"
#include "core/terminal.h"
#include "tools/contact_sheet.h"
#include "tools/program.h"
#include "tools/progress.h"
#include "tools/survey_report.h"

namespace dlfeed::tools {
namespace {

constexpr const char* kExamples =
    "  dl-inspect train.lmdb\n"
    "  dl-inspect photos/train --verify --json > problems.json\n"
    "  dl-inspect scans.h5 --field 'image=cases/**/scan' --preview scans.png\n";

struct Arguments {
  std::vector<std::string> paths;
  bool verifies = false;
  std::string preview;
  std::optional<std::size_t> jobs;
};

void declare(CLI::App& app, Arguments& arguments) {
  app.add_option("DATASET", arguments.paths, "Anything that dlfeed opens; several are shards")
      ->option_text(" ")
      ->required();
  app.add_flag("--verify", arguments.verifies,
               "Read and decode every sample, and list the bad\nones; exits 1 if there are any");
  app.add_option("-j,--jobs", arguments.jobs, "Threads for --verify [one for each CPU]")
      ->option_text("N")
      ->check(CLI::Range(1, 4096));
  app.add_option("--preview", arguments.preview, "Draw a contact sheet of 24 samples")->option_text("FILE.png");
}

std::vector<Problem> find_problems(const Dataset& dataset, std::optional<std::size_t> jobs) {
  ProgressBar progress;
  return verify(dataset,
                {.jobs = jobs, .progress = [&](const Progress& now) { progress.update(now.done, now.total); }});
}

void inspect(const Program& program, const Arguments& arguments) {
  if (!arguments.preview.empty()) check_can_write(arguments.preview, {".png"});
  const Opened opened = open_to_inspect({arguments.paths.begin(), arguments.paths.end()}, program.open_options());
  const Dataset& dataset = *opened.dataset;
  if (!arguments.preview.empty()) write_file(arguments.preview, contact_sheet(dataset));

  const std::size_t columns = columns_of(STDOUT_FILENO);
  const Survey found = survey(opened);
  if (!program.wants_json()) fmt::print("{}", as_text(found, title_of(arguments.paths), columns));
  static_cast<void>(std::fflush(stdout));
  const auto problems = arguments.verifies ? std::optional(find_problems(dataset, arguments.jobs)) : std::nullopt;
  if (program.wants_json()) {
    print_json(as_json(found, problems));
  } else if (problems) {
    fmt::print("{}", as_text(*problems, dataset.size(), columns));
  }
  if (!problems || problems->empty()) return;
  const auto bad = std::ranges::count_if(*problems, [&](const Problem& each) { return each.index < dataset.size(); });
  fail("{} sample(s) are bad{}.", bad, bad < std::ssize(*problems) ? ", and others may be lost" : "");
}

}  // namespace
}  // namespace dlfeed::tools

int main(int argc, char** argv) {
  using namespace dlfeed::tools;
  Program program("dl-inspect", "Says what a dataset holds, checks it, and draws some of it.", kExamples);
  Arguments arguments;
  declare(program.app(), arguments);
  return program.run(argc, argv, [&] { inspect(program, arguments); });
}
