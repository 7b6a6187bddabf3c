#include <nlohmann/json.hpp>

#include "tune/wording.h"

namespace dlfeed {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const TuneSettings& settings) {
  Json json = {{"batch_size", settings.batch_size},
               {"num_workers", settings.num_workers},
               {"prefetch", tuning::prefetch_of(settings)}};
  if (settings.io_depth) json["io_depth"] = *settings.io_depth;
  return json;
}

Json json_of(const Measurement& measurement) {
  Json json = json_of(measurement.settings);
  json["samples_per_second"] = measurement.samples_per_second;
  json["rates"] = measurement.rates;
  json["median_wait_ms"] = 1000 * measurement.median_wait.count();
  json["longest_wait_ms"] = 1000 * measurement.longest_wait.count();
  json["wait_fraction"] = measurement.wait_fraction;
  json["samples"] = measurement.samples;
  json["bytes_read"] = measurement.bytes_read;
  json["memory_bytes"] = measurement.memory_bytes;
  if (const std::optional<RequestStats>& requests = measurement.requests) {
    json["requests_per_second"] = requests->per_second;
    json["advised_cache_size"] = requests->advised_cache_size ? Json(*requests->advised_cache_size) : Json();
    json["advised_block_size"] = requests->advised_block_size ? Json(*requests->advised_block_size) : Json();
  }
  for (const tuning::Stage& stage : tuning::kStages) json["seconds"][stage.name] = measurement.seconds.*stage.seconds;
  return json;
}

}  // namespace

std::string TuneResult::json() const {
  Json all = {{"results", Json::array()},
              {"best", best ? json_of(best->settings) : Json()},
              {"bottleneck", best ? Json(name_of(bottleneck)) : Json()},
              {"advice", Json::array()},
              {"cpus", cpus},
              {"cold", cold},
              {"stopped", stopped}};
  for (const Measurement& each : results) all["results"].push_back(json_of(each));
  for (const Advice& each : advice)
    all["advice"].push_back(
        {{"kind", each.kind}, {"text", each.text}, {"gain", each.gain}, {"measured", each.is_measured}});
  if (is_for_pytorch) {  // Its `prefetch_factor` counts otherwise, and is not tuned.
    for (Json& each : all["results"]) each.erase("prefetch");
    if (best) all["best"].erase("prefetch");
  }
  return all.dump(2);
}

}  // namespace dlfeed
