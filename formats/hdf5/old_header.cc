#include "formats/hdf5/old_header.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "core/bytes.h"
#include "core/fail.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {
namespace {

constexpr std::uint16_t kSpaceMessage = 1;
constexpr std::uint16_t kTypeMessage = 3;
constexpr std::uint16_t kOldFillMessage = 4;
constexpr std::uint16_t kFillMessage = 5;
constexpr std::uint16_t kLayoutMessage = 8;
constexpr std::uint16_t kAttributeMessage = 12;
constexpr std::uint16_t kContinuationMessage = 16;
constexpr std::uint8_t kIsShared = 2;
constexpr std::size_t kPrefixBytes = 16;
constexpr std::size_t kDeepestType = 32;

void require(bool is_sound) {
  if (!is_sound) fail<SampleError>("Its header states sizes that do not fit in it.");
}

Bytes take(Bytes& rest, std::uint64_t count) {
  require(count <= rest.size());
  return std::exchange(rest, rest.subspan(count)).first(count);
}

template <typename T>
T take(Bytes& rest) {
  return load<T>(take(rest, sizeof(T)));
}

void take_name(Bytes& rest, bool is_padded) {
  const std::size_t length = std::min(text_of(rest).find('\0'), rest.size()) + 1;
  take(rest, is_padded ? round_up<std::size_t>(length, 8) : length);
}

/// Returns the size of its elements.
std::uint64_t take_type(Bytes& rest, std::size_t depth = 0) {
  const auto head = take<std::uint32_t>(rest);
  const std::uint64_t size = take<std::uint32_t>(rest);
  const std::uint32_t version = head >> 4 & 15;
  const std::uint32_t members = head >> 8 & 0xFFFF;
  require(size != 0 && depth < kDeepestType);
  switch (static_cast<H5T_class_t>(head & 15)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
      take(rest, 4);
      break;
    case H5T_FLOAT:
      take(rest, 12);
      break;
    case H5T_TIME:
      take(rest, 2);
      break;
    case H5T_OPAQUE:
      take(rest, members & 255);
      break;
    case H5T_COMPOUND:
      for (std::uint32_t member = 0; member < members; ++member) {
        take_name(rest, version < 3);
        std::uint32_t offset = 0;
        copy_bytes(take(rest, version < 3 ? 4 : divide_up<std::uint64_t>(std::bit_width(size), 8)), &offset);
        if (version == 1) take(rest, 28);
        require(fits(offset, take_type(rest, depth + 1), size));
      }
      break;
    case H5T_ENUM:
      require(take_type(rest, depth + 1) == size);
      for (std::uint32_t member = 0; member < members; ++member) take_name(rest, version < 3);
      take(rest, members * size);
      break;
    case H5T_ARRAY: {
      const std::uint64_t rank = take<std::uint8_t>(rest);
      take(rest, version < 3 ? 3 + 8 * rank : 4 * rank);
      take_type(rest, depth + 1);
      break;
    }
    case H5T_VLEN:
      take_type(rest, depth + 1);
      break;
    default:
      break;
  }
  return size;
}

/// The sizes that the messages of one header must agree on. 0 is not stated.
struct Sizes {
  std::uint64_t element = 0;
  std::uint64_t fill = 0;
  /// Both count one more axis, for the bytes of an element.
  std::uint64_t rank = 0;
  std::uint64_t chunk_rank = 0;
};

void check_layout(Bytes rest, Sizes& sizes) {
  if (take<std::uint8_t>(rest) != 3) return;
  const auto layout = take<std::uint8_t>(rest);
  if (layout == H5D_COMPACT) take(rest, take<std::uint16_t>(rest));
  if (layout != H5D_CHUNKED) return;
  sizes.chunk_rank = take<std::uint8_t>(rest);
  require(sizes.chunk_rank != 0);
}

void check_message(std::uint16_t kind, Bytes rest, Sizes& sizes) {
  if (kind == kTypeMessage) sizes.element = take_type(rest);
  if (kind == kOldFillMessage) take(rest, take<std::uint32_t>(rest));
  if (kind == kFillMessage && rest.size() >= 8 && load<std::uint8_t>(rest) < 3 &&
      load<std::uint8_t>(take(rest, 4), 3) != 0) {
    sizes.fill = take(rest, std::max(take<std::int32_t>(rest), 0)).size();
  }
  if (kind == kSpaceMessage) sizes.rank = load<std::uint8_t>(take(rest, 2), 1) + 1U;
  if (kind == kLayoutMessage) check_layout(rest, sizes);
  if (kind == kAttributeMessage && take<std::uint16_t>(rest) == 1) {
    const auto lengths = take<std::array<std::uint16_t, 3>>(rest);
    take(rest, round_up<std::size_t>(lengths[0], 8));
    Bytes type = take(rest, round_up<std::size_t>(lengths[1], 8));
    take_type(type);
    take(rest, lengths[2]);
  }
}

}  // namespace

void check_old_header(hid_t group, std::uint64_t address) {
  const Id creation(H5Fget_create_plist(Id(H5Iget_file_id(group))));
  hsize_t base = 0;
  std::size_t address_bytes = 0;
  std::size_t length_bytes = 0;
  checked(H5Pget_userblock(creation, &base));
  checked(H5Pget_sizes(creation, &address_bytes, &length_bytes));
  check_old_header(*file_of(group), {base, address_bytes == 8 && length_bytes == 8}, address);
}

void check_old_header(const RandomAccessFile& file, const Addressing& addressing, std::uint64_t address) {
  const std::uint64_t base = addressing.base;
  // What lies beyond the end of the file, the library refuses.
  if (!fits(base + address, kPrefixBytes, file.size())) return;
  const std::string prefix = file.read_text({base + address, kPrefixBytes});
  if (prefix[0] != 1) return;

  std::vector<Extent> pieces = {{address + kPrefixBytes, load<std::uint32_t>(bytes_of(prefix), 8)}};
  Sizes sizes;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < pieces.size() && fits(base + pieces[i].offset, pieces[i].size, file.size()); ++i) {
    // Each continuation is one of the messages that the prefix counts, and has a part of the file to itself. So a
    // circle of them ends here.
    bytes += pieces[i].size;
    require(i <= load<std::uint16_t>(bytes_of(prefix), 2) && bytes <= file.size());
    const std::string piece = file.read_text({base + pieces[i].offset, pieces[i].size});
    for (Bytes rest = bytes_of(piece); rest.size() >= 8;) {
      const Bytes head = take(rest, 8);
      Bytes message = take(rest, load<std::uint16_t>(head, 2));
      const auto kind = load<std::uint16_t>(head);
      if (kind == kContinuationMessage && addressing.has_64_bits) pieces.push_back(take<Extent>(message));
      if ((load<std::uint8_t>(head, 4) & kIsShared) == 0) check_message(kind, message, sizes);
    }
  }
  const auto agree = [](std::uint64_t a, std::uint64_t b) { return a == 0 || b == 0 || a == b; };
  require(agree(sizes.fill, sizes.element) && agree(sizes.rank, sizes.chunk_rank));
}

}  // namespace dlfeed::formats::hdf5
