// The parts of HDF5 that we parse ourselves. Whole files would mostly fuzz the HDF5 library.

#include "chunks/filters.h"
#include "dlfeed/error.h"
#include "formats/hdf5/heap.h"
#include "formats/hdf5/old_header.h"
#include "io/planned_reads.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {
namespace {

/// The chunk's size in 16 bits, the mask of skipped filters, the width of an element, and a byte for each filter.
bool undo_pipeline(Bytes head, Bytes stored, Scratch& scratch) {
  using namespace chunks;
  using namespace formats::hdf5;
  constexpr std::array kIds = {kGzipFilter,  kShuffleFilter, kFletcherFilter, kLzfFilter,
                               kBloscFilter, kLz4Filter,     kZstdFilter};
  if (head.size() < 4 || head.size() > 12) return false;
  std::vector<Filter> filters;
  for (const std::byte id : head.subspan(4))
    filters.push_back({kIds[std::to_integer<std::size_t>(id) % kIds.size()], load<std::uint8_t>(head, 3)});
  std::vector<std::byte> chunk(load<std::uint16_t>(head) + 1U);
  undo_filters(filters, load<std::uint8_t>(head, 2), stored, chunk, scratch);
  return true;
}

/// A reference, and the width of an element.
bool read_heap(Bytes head, Bytes file, Scratch& scratch) {
  using formats::hdf5::Heap;
  if (head.size() <= Heap::kReferenceBytes) return false;
  const Heap heap(local_file_system()->open(put_file("heap", file)), 0);
  const std::size_t width = load<std::uint8_t>(head, Heap::kReferenceBytes) + 1U;
  detail::PlannedReads planned;
  heap.add_requests(head, width, {}, planned);
  ReadContext context = {.index = 0, .wanted = {}, .values = {}, .scratch = scratch};
  const Bytes value = heap.read(head, width, kLimits, context);
  expect(value.size() == load<std::uint32_t>(head) * width, "a value is as long as its reference says");
  touch(value);
  return true;
}

}  // namespace

// A letter that chooses the parser with that parser's arguments, and then its bytes.
bool hdf5(Bytes input) try {
  const auto parts = parts_of(input, 2);
  if (parts[0].empty()) return false;
  static Scratch scratch;
  scratch.reset();
  const Bytes head = Bytes(parts[0]).subspan(1);
  switch (text_of(parts[0])[0]) {
    case 'h':
      return read_heap(head, parts[1], scratch);
    case 'o':
      formats::hdf5::check_old_header(*local_file_system()->open(put_file("header", parts[1])), {}, 0);
      return true;
    default:
      return undo_pipeline(head, parts[1], scratch);
  }
} catch (const SampleError&) {
  return false;
}

}  // namespace dlfeed::fuzz
