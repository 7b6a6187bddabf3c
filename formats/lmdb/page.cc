#include "formats/lmdb/page.h"

#include "core/fail.h"

namespace dlfeed::formats::lmdb {
namespace {

struct HeaderEnd {
  std::uint16_t key_bytes;
  std::uint16_t flags;
  std::uint16_t end_of_pointers;
  std::uint16_t start_of_nodes;
};

struct NodeHeader {
  std::uint32_t size;   // In a branch, the low bits of the child's page number.
  std::uint16_t flags;  // In a branch, its high bits.
  std::uint16_t key_size;
};

constexpr std::uint16_t kBranchPage = 1;
constexpr std::uint16_t kLeafPage = 2;
constexpr std::uint16_t kPageKinds = 15;
constexpr std::uint16_t kOnlyKeys = 0x20;

constexpr std::uint16_t kValueOverflows = 1;
constexpr std::uint16_t kValueIsTree = 2;
constexpr std::uint16_t kSeveralValues = 4;

}  // namespace

void fail_on_page(std::uint64_t number) { fail<SampleError>("LMDB page {} is corrupt.", number); }

Page::Page(Bytes bytes, std::uint64_t offset, const Geometry& geometry)
    : bytes_(bytes),
      offset_(offset),
      geometry_(geometry),
      base_(geometry.header_bytes == 16 ? 0 : geometry.header_bytes) {
  require(bytes.size() >= geometry.header_bytes);
  require(bytes.size() < geometry.page_bytes || load<std::uint64_t>(bytes) == offset / geometry.page_bytes);
  const auto header = load<HeaderEnd>(bytes, geometry.header_bytes - sizeof(HeaderEnd));
  is_leaf_ = (header.flags & kPageKinds) == kLeafPage;
  require(is_leaf_ || (header.flags & kPageKinds) == kBranchPage);
  const std::size_t end_of_pointers = base_ + header.end_of_pointers;
  require(end_of_pointers > geometry.header_bytes + 1 && end_of_pointers <= bytes.size());
  size_ = (end_of_pointers - geometry.header_bytes) / sizeof(std::uint16_t);
  if ((header.flags & kOnlyKeys) != 0) key_bytes_ = header.key_bytes;
}

Extent Page::key_extent(std::size_t slot) const {
  if (key_bytes_ == 0) {
    const std::size_t at = node_offset(slot);
    return {offset_ + at + sizeof(NodeHeader), load<NodeHeader>(bytes_, at).key_size};
  }
  require(geometry_.header_bytes + size_ * key_bytes_ <= bytes_.size());
  return {offset_ + geometry_.header_bytes + slot * key_bytes_, key_bytes_};
}

std::uint64_t Page::child(std::size_t slot) const {
  const auto node = load<NodeHeader>(bytes_, node_offset(slot));
  return std::uint64_t{node.flags} << 32 | node.size;
}

Page::Content Page::content(std::size_t slot) const {
  const std::uint16_t flags = load<NodeHeader>(bytes_, node_offset(slot)).flags;
  if ((flags & kSeveralValues) != 0) return (flags & kValueIsTree) != 0 ? Content::kValueTree : Content::kValuePage;
  return (flags & kValueIsTree) != 0 ? Content::kDatabase : Content::kValue;
}

Extent Page::value(std::size_t slot) const {
  const std::size_t at = node_offset(slot);
  const auto node = load<NodeHeader>(bytes_, at);
  const std::size_t after_key = at + sizeof(NodeHeader) + node.key_size + (base_ == 0 ? 0 : node.key_size % 2);
  if ((node.flags & kValueOverflows) == 0) {
    require(fits(after_key, node.size, bytes_.size()));
    return {offset_ + after_key, node.size};
  }
  require(fits(after_key, sizeof(std::uint64_t), bytes_.size()));
  const auto first_page = load<std::uint64_t>(bytes_, after_key);
  const Extent extent = {first_page * geometry_.page_bytes + geometry_.header_bytes, node.size};
  require(first_page < geometry_.file_bytes / geometry_.page_bytes &&
          fits(extent.offset, extent.size, geometry_.file_bytes));
  return extent;
}

Bytes Page::bytes_at(Extent extent) const {
  require(fits(extent.offset - offset_, extent.size, bytes_.size()));
  return bytes_.subspan(extent.offset - offset_, extent.size);
}

std::size_t Page::slot_for(Bytes wanted) const {
  std::size_t low = 0;
  for (std::size_t high = size_; high - low > 1;) {
    const std::size_t middle = (low + high) / 2;
    (text_of(key(middle)) <= text_of(wanted) ? low : high) = middle;
  }
  return low;
}

std::size_t Page::node_offset(std::size_t slot) const {
  const std::size_t at = base_ + load<std::uint16_t>(bytes_, geometry_.header_bytes + slot * sizeof(std::uint16_t));
  require(fits(at, sizeof(NodeHeader), bytes_.size()));
  return at;
}

void Page::require(bool valid) const {
  if (!valid) fail_on_page(offset_ / geometry_.page_bytes);
}

}  // namespace dlfeed::formats::lmdb
