#pragma once

#include "dlfeed/batch.h"
#include "loader/column.h"
#include "samplers/batch_schedule.h"

namespace dlfeed::detail {

/// Makes the trainer's Batch from finalized columns, whose memory it takes over. It adds the fields that are computed,
/// such as `_index` and `<name>_length`. `fields` are those to deliver, or empty for all.
Batch assemble_batch(std::span<const samplers::Row> rows, std::span<Column> columns, std::any collated,
                     std::span<const std::string> fields, Pool& pool);

}  // namespace dlfeed::detail
