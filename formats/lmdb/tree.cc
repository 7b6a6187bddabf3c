#include "formats/lmdb/tree.h"

#include <bit>

#include "core/checksum.h"
#include "core/fail.h"

namespace dlfeed::formats::lmdb {
namespace {

struct DatabaseHeader {
  std::uint32_t page_size;  // Only in the database of free pages.
  std::uint16_t flags;
  std::uint16_t depth;
  std::uint64_t branch_pages;
  std::uint64_t leaf_pages;
  std::uint64_t overflow_pages;
  std::uint64_t entries;
  std::uint64_t root;
};

/// What follows the page's header in the first two pages.
struct Meta {
  std::uint32_t magic;
  std::uint32_t version;
  std::uint64_t address;
  std::uint64_t map_size;
  DatabaseHeader free_pages;
  DatabaseHeader main;
  std::uint64_t last_page;
  std::uint64_t transaction;
};

constexpr std::uint32_t kMagic = 0xBEEFC0DE;
constexpr std::size_t kMostLevels = 32;
constexpr std::size_t kNodeBytes = 8;

/// The size of a page's header: 16, 24, 12 in a file from a 32-bit machine, or 0 if this is not LMDB.
std::uint64_t place_of_magic(std::string_view start) {
  for (const std::uint64_t at : {16U, 24U, 12U}) {
    if (fits(at, sizeof(kMagic), start.size()) && load<std::uint32_t>(bytes_of(start), at) == kMagic) return at;
  }
  return 0;
}

Meta read_meta(const RandomAccessFile& file, std::uint64_t offset) {
  Meta meta{};
  if (fits(offset, sizeof(meta), file.size())) file.read(offset, std::as_writable_bytes(std::span(&meta, 1)));
  return meta;
}

Meta newest_meta(const RandomAccessFile& file, std::uint64_t header_bytes) {
  if (header_bytes == 0)
    fail<SampleError>("The file does not start as LMDB does: it is truncated, corrupt or something else.");
  if (header_bytes == 12)
    fail<SampleError>("A 32-bit machine wrote it. Carry it over with mdb_dump there and mdb_load here.");
  const Meta first = read_meta(file, header_bytes);
  if (first.magic == kMagic && first.version != (header_bytes == 16 ? 1 : 3)) {
    fail<SampleError>("The file has LMDB's data version {}, and dlfeed reads 1 and 3, those of LMDB 0.9 and 1.0.",
                      first.version);
  }
  const std::uint32_t page_size = first.free_pages.page_size;
  const Meta second = read_meta(file, page_size + header_bytes);
  if (!std::has_single_bit(page_size) || page_size < 512 || page_size > 65536 || second.magic != kMagic ||
      second.free_pages.page_size != page_size) {
    fail<SampleError>("LMDB's header is truncated or corrupt.");
  }
  return second.transaction > first.transaction ? second : first;
}

Tree::Database database_of(std::string_view name, Bytes header_bytes) {
  const auto header =
      header_bytes.size() == sizeof(DatabaseHeader) ? std::optional(load<DatabaseHeader>(header_bytes)) : std::nullopt;
  if (!header || header->depth > kMostLevels) fail<SampleError>("LMDB's header is corrupt.");
  return {std::string(name), header->root, header->depth, header->entries};
}

}  // namespace

bool has_lmdb_magic(std::string_view start) { return place_of_magic(start) != 0; }

Tree::Tree(const RandomAccessFile& file) : file_(file) {
  const std::uint64_t header_bytes = place_of_magic(file_.read_text({0, std::min<std::uint64_t>(file_.size(), 32)}));
  const Meta meta = newest_meta(file_, header_bytes);
  geometry_ = {meta.free_pages.page_size, header_bytes, file_.size()};
  main_ = database_of("", std::as_bytes(std::span(&meta.main, 1)));
  last_page_ = meta.last_page;
  stamp_ = checksum(std::as_bytes(std::span(&meta, 1)), file_.size());
}

void Tree::check_length() const {
  const std::uint64_t pages = file_.size() / geometry_.page_bytes;
  if (last_page_ >= pages)
    fail<SampleError>("The file is truncated: it has {} pages, and its header says that it goes up to page {}.", pages,
                      last_page_);
}

Page Tree::read_page(std::uint64_t number, std::span<std::byte> buffer, const IoContext& io) const {
  if (number >= file_.size() / geometry_.page_bytes) {
    check_length();
    fail_on_page(number);
  }
  file_.read(number * geometry_.page_bytes, buffer, io);
  return {buffer, number * geometry_.page_bytes, geometry_};
}

std::optional<Extent> Tree::find(Bytes key, Scratch& scratch, const IoContext& io) const {
  if (main_.depth == 0) return std::nullopt;
  const std::span<std::byte> buffer = scratch.allocate(geometry_.page_bytes);
  std::uint64_t number = main_.root;
  for (std::size_t level = 0; level < main_.depth; ++level) {
    const Page page = read_page(number, buffer, io);
    const std::size_t slot = page.slot_for(key);
    if (page.is_leaf()) return text_of(page.key(slot)) == text_of(key) ? std::optional(page.value(slot)) : std::nullopt;
    number = page.child(slot);
  }
  fail_on_page(number);
}

std::vector<Tree::Database> Tree::for_each(const Visit& visit, const Database& database) const try {
  std::vector<Database> named;
  // Corrupt branches could share children, and make the walk take for ever.
  std::uint64_t pages_left = file_.size() / geometry_.page_bytes;
  // And the slots of a page could share one node, so that a small file would give gigabytes of keys.
  std::uint64_t bytes_left = file_.size();
  const auto use_up = [&](std::uint64_t bytes) {
    if (bytes > bytes_left)
      fail<SampleError>("LMDB's pages are corrupt: they hold more keys than the file has room for.");
    bytes_left -= bytes;
  };
  const auto visit_slot = [&](const Page& leaf, std::size_t slot) {
    const Bytes key = leaf.key(slot);
    use_up(key.size() + kNodeBytes);
    const Extent value = leaf.value(slot);
    const auto visit_keys = [&](const Page& values) {
      for (std::size_t each = 0; each < values.size(); ++each) {
        // The key is stored once for all its values, and in LMDB 0.9 has up to 511 bytes.
        use_up(std::max<std::size_t>(values.key(each).size(), 1) + key.size() / 512);
        visit(key, values.key_extent(each));
      }
    };
    switch (leaf.content(slot)) {
      case Page::Content::kValue:
        return visit(key, value);
      case Page::Content::kDatabase:
        // LMDB 1.0 ends the name with a zero.
        return named.push_back(database_of(text_of(key).substr(0, text_of(key).find('\0')), leaf.bytes_at(value)));
      case Page::Content::kValuePage:
        return visit_keys({leaf.bytes_at(value), value.offset, geometry_});
      case Page::Content::kValueTree:
        const Database values = database_of("", leaf.bytes_at(value));
        return visit_leaves(values.root, values.depth, pages_left, visit_keys);
    }
  };
  if (database.depth == 0) return named;
  visit_leaves(database.root, database.depth, pages_left, [&](const Page& leaf) {
    for (std::size_t slot = 0; slot < leaf.size(); ++slot) visit_slot(leaf, slot);
  });
  return named;
} catch (const SampleError&) {
  check_length();
  throw;
}

void Tree::visit_leaves(std::uint64_t number, std::size_t depth, std::uint64_t& pages_left,
                        const VisitLeaf& visit) const {
  if (depth == 0 || pages_left-- == 0) fail_on_page(number);
  std::vector<std::byte> buffer(geometry_.page_bytes);
  const Page page = read_page(number, buffer, {});
  if (page.is_leaf()) return visit(page);
  for (std::size_t slot = 0; slot < page.size(); ++slot)
    file_.prefetch({page.child(slot) * geometry_.page_bytes, geometry_.page_bytes});
  for (std::size_t slot = 0; slot < page.size(); ++slot) visit_leaves(page.child(slot), depth - 1, pages_left, visit);
}

}  // namespace dlfeed::formats::lmdb
