#pragma once

#include "loader/read_group.h"

/// Asks the dataset which reads some samples will need, and merges those of neighbours.
namespace dlfeed::detail {

PlannedReads locate_rows(const PipelineConfig& config, const ScheduledBatch& batch, std::size_t begin, std::size_t end,
                         const IoContext& io);
PlannedReads locate_block(const ReadGroup& block, std::uint64_t epoch, const IoContext& io);

}  // namespace dlfeed::detail
