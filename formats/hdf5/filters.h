#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "dlfeed/scratch.h"
#include "io/compression.h"

/// The filters that our threads undo, outside the library.
namespace dlfeed::formats::hdf5 {

inline constexpr int kGzipFilter = 1;
inline constexpr int kShuffleFilter = 2;
inline constexpr int kFletcherFilter = 3;
inline constexpr int kLzfFilter = 32000;
inline constexpr int kBloscFilter = 32001;
inline constexpr int kLz4Filter = 32004;
inline constexpr int kZstdFilter = 32015;

struct Filter {
  int id;
  /// For the shuffle.
  std::size_t element_bytes = 0;
  /// As the file gives it.
  std::string name{};
};

bool is_ours(const Filter& filter);
/// For people.
std::string filter_name(const Filter& filter);

/// One step of ours. Damage is a SampleError.
io::Unpacked undo_filter(const Filter& filter, Bytes stored, std::span<std::byte> room);

/// Fills `chunk`. `filters` are in the order in which they were applied, but for those whose bit is set in `skipped`.
void undo_filters(std::span<const Filter> filters, std::uint32_t skipped, Bytes stored, std::span<std::byte> chunk,
                  Scratch& scratch);

}  // namespace dlfeed::formats::hdf5
