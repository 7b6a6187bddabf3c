#include "loader/locating.h"

#include <tuple>

#include "loader/block_window.h"

namespace dlfeed::detail {
namespace {

/// `sample_at` gives the index, the seed and the draws for each number from `begin` to `end`.
template <typename SampleAt>
PlannedReads locate_samples(const PipelineConfig& config, std::uint64_t epoch, std::uint64_t begin, std::uint64_t end,
                            const SampleAt& sample_at, const IoContext& io) {
  PlannedReads planned(config.limits.sample_bytes);
  Scratch scratch;
  std::vector<Value> values(config.dataset->schema().fields.size());
  for (std::uint64_t number = begin; number < end; ++number, scratch.reset()) {
    const auto [index, seed, draws] = sample_at(number);
    config.reader.locate({.index = index,
                          .wanted = config.program.positions,
                          .values = values,
                          .scratch = scratch,
                          .io = io,
                          .epoch = epoch,
                          .seed = seed},
                         draws, planned);
  }
  return planned;
}

}  // namespace

PlannedReads locate_rows(const PipelineConfig& config, const ScheduledBatch& batch, std::size_t begin, std::size_t end,
                         const IoContext& io) {
  const auto sample_at = [&](std::size_t row) {
    return std::tuple(batch.rows[row].index, batch.read_seed(row),
                      SampleReader::Draws{batch.draw_key, batch.rows[row].place});
  };
  PlannedReads planned = locate_samples(config, batch.epoch(), begin, end, sample_at, io);
  planned.merge();
  return planned;
}

PlannedReads locate_block(const ReadGroup& block, std::uint64_t epoch, const IoContext& io) {
  const auto sample_at = [](std::uint64_t index) { return std::tuple(index, std::uint64_t{0}, SampleReader::Draws()); };
  PlannedReads planned = locate_samples(*block.config, epoch, block.begin, block.end, sample_at, io);
  planned.merge(BlockWindow::kMerging);
  return planned;
}

}  // namespace dlfeed::detail
