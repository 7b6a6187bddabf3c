#pragma once

#include <array>
#include <string>

#include "dlfeed/tune.h"

/// What the table, the JSON and the page say alike.
namespace dlfeed::tuning {

struct Stage {
  const char* name;
  double StageSeconds::*seconds;
  const char* meaning;
};
inline constexpr std::array<Stage, 6> kStages = {{
    {"storage", &StageSeconds::storage, "waiting for the storage"},
    {"reading", &StageSeconds::reading, "copying, checking and unpacking"},
    {"steps", &StageSeconds::steps, "decoding and dlfeed's steps"},
    {"callables", &StageSeconds::callables, "Python steps and maps"},
    {"gil", &StageSeconds::gil, "waiting for the GIL"},
    {"idle", &StageSeconds::idle, "nothing to do"},
}};

/// A stage's share of the workers' time, from 0 to 1.
double share_of(const Stage& stage, const StageSeconds& seconds);
std::size_t prefetch_of(const TuneSettings& settings);
/// "auto" for a PyTorch loader, whose prefetching is not tuned.
std::string prefetch_text(const TuneResult& result, const TuneSettings& settings);
/// "±3%": half the range of its trials. Empty for one trial.
std::string spread_of(const Measurement& measurement);
/// Formats a time, such as "4.2 ms".
std::string time_text(Seconds time);

/// How the trials were made.
std::string conditions_of(const TuneResult& result);
std::string verdict_of(const TuneResult& result);

struct Snippet {
  const char* language;
  std::string code;
};
/// The code that makes a loader with the best settings, in each language that has such a loader.
std::vector<Snippet> snippets_of(const TuneResult& result);

}  // namespace dlfeed::tuning
