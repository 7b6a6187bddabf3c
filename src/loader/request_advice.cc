#include "loader/request_advice.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "samplers/sharded_sampler.h"

namespace dlfeed::detail {
namespace {

/// Below this size, a request costs more than its bytes, in time and in money.
constexpr double kSmallRequestBytes = 16 << 10;
/// A cache stores whole pages, with their checksums.
constexpr double kCacheOverhead = 1.1;

std::uint64_t usual_block_size(const DatasetPtr& dataset) {
  if (std::ranges::any_of(dataset->stored_parts(), &StoredPart::has_file_per_sample)) return 1;
  return BlockSampler(dataset, {.rank = 0, .world_size = 1}).sharded()->traits().blocks->samples;
}

}  // namespace

void advise_on_requests(Stats& stats, const DatasetPtr& dataset, bool has_block_order) {
  RequestStats& requests = *stats.requests;
  const auto fetched = static_cast<double>(std::max<std::uint64_t>(stats.samples_fetched, 1));
  const auto count = static_cast<double>(requests.count);
  const auto bytes = static_cast<double>(requests.bytes);
  const bool is_held_back = stats.bottleneck == Bottleneck::kStorage || 100 * requests.throttled > requests.count;
  if (!stats.cache && (is_held_back || stats.samples > dataset->size()))
    requests.advised_cache_size =
        static_cast<std::uint64_t>(kCacheOverhead * bytes / fetched * static_cast<double>(dataset->size()));
  const bool shares_few_requests = 4 * count > fetched;
  if (!has_block_order && shares_few_requests && (is_held_back || bytes / count < kSmallRequestBytes)) {
    if (const std::uint64_t block_size = usual_block_size(dataset); block_size > 1)
      requests.advised_block_size = block_size;
  }
  requests.advice = trim(advice_on_cache(requests) + ' ' + advice_on_blocks(requests));
}

std::string advice_on_cache(const RequestStats& requests) {
  if (!requests.advised_cache_size) return "";
  return fmt::format(
      "With a cache of {} on a local disk, dlfeed.open(..., cache_dir=FOLDER), later epochs need no requests.",
      size_text(*requests.advised_cache_size));
}

std::string advice_on_blocks(const RequestStats& requests) {
  if (!requests.advised_block_size) return "";
  return fmt::format(
      "With dlfeed.BlockSampler(dataset, block_size={0}), {0} neighbouring samples share a request, and the order is "
      "less "
      "random.",
      *requests.advised_block_size);
}

}  // namespace dlfeed::detail
