#include "formats/hdf5/heap.h"

#include <algorithm>

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {
namespace {

// A collection is "GCOL", a version and its size, and then values. Each has a number and a size, and is padded.
constexpr std::string_view kCollectionMark = "GCOL\1";
constexpr std::uint64_t kHeaderBytes = 16;
constexpr std::size_t kSizeAt = 8;
constexpr std::uint64_t kAlignment = 8;
constexpr std::uint64_t kSmallestCollection = 4096;
// The library lets a collection grow to this size. A larger one is made for its first value.
constexpr std::uint64_t kLargestShared = 65536;

[[noreturn]] void fail_as_corrupt() { fail<SampleError>("The heap of variable-length values is corrupt."); }

}  // namespace

std::optional<Heap> Heap::of(hid_t dataset) {
  const Id creation(H5Fget_create_plist(Id(H5Iget_file_id(dataset))));
  std::size_t address_bytes = 0;
  std::size_t length_bytes = 0;
  hsize_t user_block = 0;
  checked(H5Pget_sizes(creation, &address_bytes, &length_bytes));
  checked(H5Pget_userblock(creation, &user_block));
  if (address_bytes != 8 || length_bytes != 8) return std::nullopt;
  return Heap(file_of(dataset), user_block);
}

void Heap::add_requests(Bytes reference, std::size_t element_bytes, const IoContext& io, ReadRequests& requests) const {
  const std::uint64_t size = load<std::uint32_t>(reference) * element_bytes;
  const std::uint64_t start = base_ + load<std::uint64_t>(reference, 4);
  if (size == 0 || !fits(start, kHeaderBytes, file_->size())) return;
  const bool is_first = load<std::uint32_t>(reference, 12) == 1;
  const std::uint64_t bytes =
      is_first ? 2 * kHeaderBytes + size
               : std::min(load<std::uint64_t>(bytes_of(file_->read_text({start, kHeaderBytes}, io)), kSizeAt),
                          kLargestShared);
  requests.add(*file_, {start, std::min(std::max(bytes, kSmallestCollection), file_->size() - start)});
}

std::span<std::byte> Heap::read(Bytes reference, std::size_t element_bytes, const Limits& limits,
                                ReadContext& context) const {
  const std::uint64_t size = load<std::uint32_t>(reference) * element_bytes;
  const std::uint64_t start = base_ + load<std::uint64_t>(reference, 4);
  const auto number = load<std::uint32_t>(reference, 12);
  if (size == 0) return {};
  check_sample_bytes(size, limits);
  if (!fits(start, 2 * kHeaderBytes + size, file_->size())) fail_as_corrupt();

  // A window on the collection. The first holds the value if that is its first, or if the collection is small.
  std::span<std::byte> window;
  std::uint64_t window_start = 0;
  const auto slice = [&](std::uint64_t at, std::uint64_t length, std::uint64_t ahead) {
    if (!fits(start + at, length, file_->size())) fail_as_corrupt();
    if (!fits(at - window_start, length, window.size())) {
      window = context.scratch.allocate(std::min(std::max(length, ahead), file_->size() - start - at));
      window_start = at;
      file_->read(start + at, window, context.io);
      context.bytes_read += window.size();
    }
    return window.subspan(at - window_start, length);
  };

  const Bytes header = slice(0, kHeaderBytes, std::max(kSmallestCollection, number == 1 ? 2 * kHeaderBytes + size : 0));
  const auto end = load<std::uint64_t>(header, kSizeAt);
  if (!text_of(header).starts_with(kCollectionMark) || end > file_->size()) fail_as_corrupt();
  for (std::uint64_t at = kHeaderBytes; fits(at, kHeaderBytes, end);) {
    const Bytes value_header = slice(at, kHeaderBytes, std::min(end - at, kLargestShared));
    const auto value_number = load<std::uint16_t>(value_header);
    const auto value_size = load<std::uint64_t>(value_header, kSizeAt);
    at += kHeaderBytes;
    // Number 0 is the free space at the end.
    if (value_number == 0 || !fits(at, value_size, end)) break;
    if (value_number == number) {
      if (value_size != size) break;
      return slice(at, size, size);
    }
    at += round_up(value_size, kAlignment);
  }
  fail_as_corrupt();
}

}  // namespace dlfeed::formats::hdf5
