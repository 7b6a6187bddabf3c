#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/terminal.h"
#include "core/text.h"
#include "tune/wording.h"

namespace dlfeed {
namespace {

using namespace tuning;

constexpr std::string_view kHead = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8884; --mark: #2f6fbf; --best: #d9662b }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.4rem; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin-top: 2rem }
#verdict { font-size: 1.15rem; font-weight: 600 }
pre { background: #8881; padding: .7rem; overflow-x: auto }
svg { width: 100%; font-size: 13px; fill: currentColor }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-size: .85rem; font-variant-numeric: tabular-nums }
th, td { text-align: right; padding: .2rem .5rem; border-bottom: 1px solid var(--faint); white-space: nowrap }
tr.best { font-weight: 700; color: var(--best) }
.stack { display: flex; align-items: center; margin: .25rem 0 }
.stack > b { flex: 0 0 6.5rem; font-weight: 400 }
.stack > i { height: 1.3rem }
.key { display: inline-block; margin-right: 1rem; font-size: .9rem }
.key > i { display: inline-block; width: .8em; height: .8em; margin-right: .3em }
.storage { background: #d9662b } .reading { background: #e8b73a } .steps { background: #2f6fbf }
.callables { background: #3d9970 } .gil { background: #9b59b6 } .idle { background: #8885 }
</style>
)";

std::string escaped(std::string_view text) {
  std::string html;
  for (const char letter : one_line(text))
    html += std::string_view("<>&\"'").find(letter) == std::string_view::npos ? std::string(1, letter)
                                                                              : fmt::format("&#{};", int{letter});
  return html;
}

/// Those that differ from the first of the search in their workers alone.
std::vector<Measurement> sweep_of(const TuneResult& result) {
  std::vector<Measurement> longest;
  for (const Measurement& one : result.results) {
    std::vector<Measurement> sweep;
    std::ranges::copy_if(result.results, std::back_inserter(sweep), [&](const Measurement& each) {
      return each.settings == TuneSettings{one.settings.batch_size, each.settings.num_workers, one.settings.prefetch,
                                           one.settings.io_depth};
    });
    if (sweep.size() > longest.size()) longest = sweep;
  }
  return longest;
}

/// 1, 2 or 5 times a power of ten, so that about four reach `top`.
double grid_step(double top) {
  const double power = std::pow(10, std::floor(std::log10(top / 4)));
  return power * (top / power > 20 ? 10 : top / power > 10 ? 5 : top / power > 5 ? 2 : 1);
}

std::string chart_of(const std::vector<Measurement>& sweep, std::size_t best_workers) {
  constexpr double kLeft = 72;
  constexpr double kRight = 710;
  constexpr double kTop = 28;
  constexpr double kBottom = 260;
  double most = 0;
  for (const Measurement& each : sweep) most = std::max(most, std::ranges::max(each.rates));
  const double step = grid_step(most);
  const auto lines = static_cast<int>(std::ceil(most / step));
  const auto y = [&](double rate) { return kBottom - (kBottom - kTop) * rate / (lines * step); };
  const double slot = (kRight - kLeft) / static_cast<double>(sweep.size());

  std::string svg =
      R"(<svg id="throughput" viewBox="0 0 720 305" role="img" aria-label="Samples a second for each number of workers">)"
      R"(<text x="0" y="13">samples/s</text><text x="391" y="300" text-anchor="middle">workers</text>)";
  for (int line = 0; line <= lines; ++line) {
    svg += fmt::format(
        R"svg(<path d="M{} {:.1f}H{}" stroke="var(--faint)"/><text x="{}" y="{:.1f}" text-anchor="end">{:.10g}</text>)svg",
        kLeft, y(line * step), kRight, kLeft - 8, y(line * step) + 4, line * step);
  }
  double x = kLeft + slot / 2;
  for (const Measurement& each : sweep) {
    const double width = std::min(0.6 * slot, 64.0);
    const auto [low, high] = std::ranges::minmax(each.rates);
    svg += fmt::format(
        "\n"
        R"svg(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="var(--{})"><title>{:.0f} samples/s</title></rect>)svg",
        x - width / 2, y(each.samples_per_second), width, kBottom - y(each.samples_per_second),
        each.settings.num_workers == best_workers ? "best" : "mark", each.samples_per_second);
    svg += fmt::format(
        R"(<path d="M{0:.1f} {1:.1f}V{2:.1f}" stroke="currentColor" stroke-width="2"/><text x="{0:.1f}" y="279" text-anchor="middle">{3}</text>)",
        x, y(low), y(high), each.settings.num_workers);
    x += slot;
  }
  return svg +
         "</svg>\n<p>A bar is the median of the trials, and its line their range. The orange one is recommended.</p>\n";
}

std::string stages_of(const std::vector<Measurement>& sweep) {
  std::string html = R"(<div id="stages">)";
  for (const Measurement& each : sweep) {
    html += fmt::format(
        "\n"
        R"(<div class="stack"><b>{} worker{}</b>)",
        each.settings.num_workers, each.settings.num_workers == 1 ? "" : "s");
    for (const Stage& stage : kStages) {
      html += fmt::format(R"(<i class="{0}" style="flex:{1:.1f} 0 0" title="{2}: {1:.0f}%"></i>)", stage.name,
                          100 * share_of(stage, each.seconds), escaped(stage.meaning));
    }
    html += "</div>";
  }
  html += "</div>\n<p>";
  for (const Stage& stage : kStages)
    html += fmt::format(R"(<span class="key"><i class="{}"></i>{}</span> )", stage.name, escaped(stage.meaning));
  return html + "</p>\n";
}

std::string table_of(const TuneResult& result) {
  std::string html =
      R"(<div class="wide"><table><tr><th>Batch<th>Workers<th>Prefetch<th>Reads<th>Samples/s<th>Spread<th>Trials<th>Wait<th>Memory)";
  for (const Measurement& each : result.results) {
    const TuneSettings& settings = each.settings;
    html += fmt::format("\n<tr{}><td>{}<td>{}<td>{}<td>{}<td>{:.0f}<td>{}<td>{}<td>{}<td>{}",
                        settings == result.best->settings ? R"( class="best")" : "", settings.batch_size,
                        settings.num_workers, prefetch_text(result, settings),
                        settings.io_depth ? std::to_string(*settings.io_depth) : "auto", each.samples_per_second,
                        spread_of(each), each.rates.size(), time_text(each.median_wait), size_text(each.memory_bytes));
  }
  return html + "</table></div>\n<p>The wait is the trainer's for one batch, as a median.</p>\n";
}

}  // namespace

std::string TuneResult::html(std::string_view title) const {
  std::string page = fmt::format("{0}<title>dl-tune: {1}</title>\n<h1>{1}</h1>\n", kHead, escaped(title));
  if (!best) return page + "<p>" + text() + "</p>\n";
  page += fmt::format(R"(<p id="verdict">{}</p>)"
                      "\n<p>{}</p>\n"
                      R"(<ul id="advice">)",
                      verdict_of(*this), conditions_of(*this));
  for (const Advice& each : advice) page += fmt::format("\n<li>{}</li>", escaped(each.text));
  page += "</ul>\n<h2>Settings</h2>\n";
  for (const Snippet& snippet : snippets_of(*this)) page += fmt::format("<pre>{}</pre>\n", escaped(snippet.code));
  const std::vector<Measurement> sweep = sweep_of(*this);
  return page + "<h2>Throughput against workers</h2>\n" + chart_of(sweep, best->settings.num_workers) +
         "<h2>The workers' time, by stage</h2>\n" + stages_of(sweep) + "<h2>All settings tried</h2>\n" +
         table_of(*this) + "</html>\n";
}

}  // namespace dlfeed
