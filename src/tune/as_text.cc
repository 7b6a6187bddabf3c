#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/terminal.h"
#include "tune/wording.h"

namespace dlfeed {
namespace {

using namespace tuning;

std::string table_of(const TuneResult& result, std::size_t columns) {
  const std::string heading = "  batch workers prefetch reads samples/s spread     wait  ";
  const double most = std::ranges::max(result.results, {}, &Measurement::samples_per_second).samples_per_second;
  const std::size_t room = std::clamp(columns, heading.size() + 5, heading.size() + 41) - heading.size() - 1;
  std::string table = heading.substr(0, heading.size() - 2) + "\n";
  for (const Measurement& each : result.results) {
    const TuneSettings& settings = each.settings;
    table +=
        fmt::format("{} {:5} {:7} {:>8} {:>5} {:9.0f} {:>6} {:>8}  {}\n", settings == result.best->settings ? '>' : ' ',
                    settings.batch_size, settings.num_workers, prefetch_text(result, settings),
                    settings.io_depth ? std::to_string(*settings.io_depth) : "auto", each.samples_per_second,
                    spread_of(each), time_text(each.median_wait), bar(each.samples_per_second / most, room));
  }
  return table;
}

std::string stages_of(const StageSeconds& seconds) {
  std::string lines = "Where the workers' time goes:\n";
  for (const Stage& stage : kStages) {
    const double share = share_of(stage, seconds);
    if (share >= 0.005) lines += fmt::format("  {:32}{:4.0f}%  {}\n", stage.meaning, 100 * share, bar(share, 20));
  }
  return lines;
}

/// Lines break only between arguments.
std::string code_in(std::string code, std::size_t columns) {
  code.insert(0, "  ");
  const std::size_t comma = code.rfind(", ", columns - 2);
  if (code.size() >= columns && comma != std::string::npos) code.replace(comma, 2, ",\n      ");
  return code + "\n";
}

}  // namespace

std::string TuneResult::text(std::size_t columns) const {
  if (!best) return "Tuning was stopped before any trial had ended.\n";
  std::string all = table_of(*this, columns) + "\n" + wrapped(conditions_of(*this), columns) + "\n" +
                    stages_of(best->seconds) + "\n" + wrapped(verdict_of(*this), columns);
  for (const Advice& each : advice) all += wrapped(each.text, columns, "  - ");
  all += "\n";
  for (const auto& [language, code] : snippets_of(*this))
    all += fmt::format("{}:\n{}", language, code_in(code, columns));
  return all;
}

}  // namespace dlfeed
