#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/scratch.h"
#include "io/compression.h"

/// The compression filters that workers undo themselves. They are known by the numbers that HDF5 has registered.
namespace dlfeed::chunks {

inline constexpr int kGzipFilter = 1;
inline constexpr int kShuffleFilter = 2;
inline constexpr int kFletcherFilter = 3;
inline constexpr int kLzfFilter = 32000;
inline constexpr int kBloscFilter = 32001;
inline constexpr int kLz4Filter = 32004;
inline constexpr int kZstdFilter = 32015;

struct Filter {
  int id;
  /// The size of an element, which only the shuffle filter needs.
  std::size_t element_bytes = 0;
  /// The name that the file gives it.
  std::string name{};
};

bool is_supported(const Filter& filter);
/// The filter's name, for messages.
std::string filter_name(const Filter& filter);

/// Undoes one filter that `is_supported`. Throws SampleError for corrupt data.
io::Unpacked undo_filter(const Filter& filter, Bytes stored, std::span<std::byte> destination);

/// Fills `chunk`. `filters` are in the order in which they were applied, but for those whose bit is set in `skipped`.
void undo_filters(std::span<const Filter> filters, std::uint32_t skipped, Bytes stored, std::span<std::byte> chunk,
                  Scratch& scratch);

}  // namespace dlfeed::chunks
