#include "formats/lmdb/tree.h"

#include <bit>
#include <vector>

#include "core/checksum.h"
#include "core/fail.h"

namespace dlfeed::formats::lmdb {
namespace {

// The layout of LMDB 0.9 on 64-bit machines.

struct PageHeader {
  std::uint64_t number;
  std::uint16_t unused;
  std::uint16_t flags;
  std::uint16_t end_of_pointers;
  std::uint16_t start_of_nodes;
};

struct Database {
  std::uint32_t page_size;  // Only in the database of free pages.
  std::uint16_t flags;
  std::uint16_t depth;
  std::uint64_t branch_pages;
  std::uint64_t leaf_pages;
  std::uint64_t overflow_pages;
  std::uint64_t entries;
  std::uint64_t root;
};

struct MetaPage {
  PageHeader header;
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t address;
  std::uint64_t map_size;
  Database free_pages;
  Database main;
  std::uint64_t last_page;
  std::uint64_t transaction;
};

struct NodeHeader {
  std::uint32_t size;   // In a branch, the low bits of the child's page number.
  std::uint16_t flags;  // In a branch, its high bits.
  std::uint16_t key_size;
};

constexpr std::uint32_t kMagic = 0xBEEFC0DE;
constexpr std::uint16_t kBranchPage = 1;
constexpr std::uint16_t kLeafPage = 2;
constexpr std::uint16_t kValueOverflows = 1;
constexpr std::size_t kMostLevels = 32;

MetaPage read_meta(const io::File& file, std::uint64_t offset) {
  MetaPage meta{};
  if (fits(offset, sizeof(meta), file.size())) file.read(offset, std::as_writable_bytes(std::span(&meta, 1)));
  return meta;
}

MetaPage newest_meta(const io::File& file) {
  const MetaPage first = read_meta(file, 0);
  if (first.magic != kMagic) {
    fail<SampleError>("The file does not start as LMDB does: it is cut, damaged or something else.");
  }
  if (first.version != 1) {
    fail<SampleError>("The file has LMDB's data version {}, and dlfeed reads version 1, that of LMDB 0.9.",
                      first.version);
  }
  const std::uint32_t page_size = first.free_pages.page_size;
  const MetaPage second = read_meta(file, page_size);
  if (!std::has_single_bit(page_size) || page_size < 512 || page_size > 65536 || second.magic != kMagic ||
      second.free_pages.page_size != page_size) {
    fail<SampleError>("LMDB's header is cut or damaged.");
  }
  return second.transaction > first.transaction ? second : first;
}

[[noreturn]] void fail_on_page(std::uint64_t number) { fail<SampleError>("LMDB page {} is damaged.", number); }

}  // namespace

/// A branch or a leaf. Every accessor checks its bounds.
class Tree::Page {
 public:
  Page(std::uint64_t number, Bytes bytes, std::uint64_t file_size)
      : number_(number), bytes_(bytes), file_size_(file_size) {
    const auto header = load<PageHeader>(bytes);
    require(header.number == number && (header.flags == kBranchPage || header.flags == kLeafPage));
    require(header.end_of_pointers > sizeof(PageHeader) + 1 && header.end_of_pointers <= bytes.size());
    is_leaf_ = header.flags == kLeafPage;
    size_ = (header.end_of_pointers - sizeof(PageHeader)) / sizeof(std::uint16_t);
  }

  bool is_leaf() const { return is_leaf_; }
  std::size_t size() const { return size_; }

  Bytes key(std::size_t slot) const {
    const std::size_t at = node_offset(slot);
    return bytes_.subspan(at + sizeof(NodeHeader), load<NodeHeader>(bytes_, at).key_size);
  }

  std::uint64_t child(std::size_t slot) const {
    const auto node = load<NodeHeader>(bytes_, node_offset(slot));
    return std::uint64_t{node.flags} << 32 | node.size;
  }

  io::Extent value(std::size_t slot) const {
    const std::size_t at = node_offset(slot);
    const auto node = load<NodeHeader>(bytes_, at);
    const std::size_t after_key = at + sizeof(NodeHeader) + node.key_size;
    if ((node.flags & kValueOverflows) == 0) {
      require(fits(after_key, node.size, bytes_.size()));
      return {number_ * bytes_.size() + after_key, node.size};
    }
    require(fits(after_key, sizeof(std::uint64_t), bytes_.size()));
    const auto first_page = load<std::uint64_t>(bytes_, after_key);
    const io::Extent extent = {first_page * bytes_.size() + sizeof(PageHeader), node.size};
    require(first_page < file_size_ / bytes_.size() && fits(extent.offset, extent.size, file_size_));
    return extent;
  }

  /// The last slot whose key is not above `wanted`, or else the first. A branch's first key is empty.
  std::size_t slot_for(Bytes wanted) const {
    std::size_t low = 0;
    for (std::size_t high = size_; high - low > 1;) {
      const std::size_t middle = (low + high) / 2;
      (text_of(key(middle)) <= text_of(wanted) ? low : high) = middle;
    }
    return low;
  }

 private:
  std::size_t node_offset(std::size_t slot) const {
    const std::size_t at = load<std::uint16_t>(bytes_, sizeof(PageHeader) + slot * sizeof(std::uint16_t));
    require(fits(at, sizeof(NodeHeader), bytes_.size()));
    require(fits(at + sizeof(NodeHeader), load<NodeHeader>(bytes_, at).key_size, bytes_.size()));
    return at;
  }

  void require(bool sound) const {
    if (!sound) fail_on_page(number_);
  }

  std::uint64_t number_;
  Bytes bytes_;
  std::uint64_t file_size_;
  bool is_leaf_ = false;
  std::size_t size_ = 0;
};

bool has_lmdb_magic(const io::File& file) { return read_meta(file, 0).magic == kMagic; }

Tree::Tree(const io::File& file) : file_(file) {
  const MetaPage meta = newest_meta(file);
  page_size_ = meta.free_pages.page_size;
  root_ = meta.main.root;
  depth_ = meta.main.depth;
  entries_ = meta.main.entries;
  stamp_ = checksum(std::as_bytes(std::span(&meta, 1)), file.size());
  if (depth_ > kMostLevels) fail<SampleError>("LMDB's header is damaged.");
  if (meta.last_page >= file.size() / page_size_) {
    fail<SampleError>("The file is cut: it has {} pages, and its header says that it goes up to page {}.",
                      file.size() / page_size_, meta.last_page);
  }
}

Tree::Page Tree::read_page(std::uint64_t number, std::span<std::byte> buffer) const {
  if (number >= file_.size() / page_size_) fail_on_page(number);
  file_.read(number * page_size_, buffer);
  return {number, buffer, file_.size()};
}

std::optional<io::Extent> Tree::find(Bytes key, Scratch& scratch) const {
  if (depth_ == 0) return std::nullopt;
  const std::span<std::byte> buffer = scratch.allocate(page_size_);
  std::uint64_t number = root_;
  for (std::size_t level = 0; level < depth_; ++level) {
    const Page page = read_page(number, buffer);
    const std::size_t slot = page.slot_for(key);
    if (page.is_leaf()) return text_of(page.key(slot)) == text_of(key) ? std::optional(page.value(slot)) : std::nullopt;
    number = page.child(slot);
  }
  fail_on_page(number);
}

void Tree::for_each(const std::function<void(Bytes, io::Extent)>& visit) const {
  // Damaged branches could share children, and make the walk take for ever.
  std::uint64_t pages_left = file_.size() / page_size_;
  if (depth_ != 0) visit_page(root_, 0, pages_left, visit);
}

void Tree::visit_page(std::uint64_t number, std::size_t level, std::uint64_t& pages_left,
                      const std::function<void(Bytes, io::Extent)>& visit) const {
  if (level == depth_ || pages_left-- == 0) fail_on_page(number);
  std::vector<std::byte> buffer(page_size_);
  const Page page = read_page(number, buffer);
  for (std::size_t slot = 0; slot < page.size(); ++slot) {
    if (page.is_leaf()) {
      visit(page.key(slot), page.value(slot));
    } else {
      visit_page(page.child(slot), level + 1, pages_left, visit);
    }
  }
}

}  // namespace dlfeed::formats::lmdb
