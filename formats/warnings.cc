#include "formats/warnings.h"

#include <map>

namespace dlfeed::formats {

WarningSummary::WarningSummary(std::span<const Warnings* const> shards) {
  struct Occurrences {
    /// The position in `content` of the first shard's message.
    std::size_t line;
    const Warnings* latest_shard;
    std::size_t other_shards = 0;
  };
  std::map<std::string_view, Occurrences> by_wording;
  for (const Warnings* shard : shards) {
    for (const auto& [topic, wording, message] : shard->entries()) {
      if (topic == Warnings::Topic::kSpeed) {
        if (speed.empty()) speed = message;
        continue;
      }
      Occurrences& seen = by_wording.try_emplace(wording, Occurrences{content.size(), shard}).first->second;
      if (seen.latest_shard != shard) ++seen.other_shards;
      if (seen.other_shards == 0) content.push_back(message);
      seen.latest_shard = shard;
    }
  }
  for (const auto& [wording, seen] : by_wording) {
    if (seen.other_shards != 0)
      content[seen.line] += fmt::format("\nThe like holds for {} more shard(s).", seen.other_shards);
  }
}

}  // namespace dlfeed::formats
