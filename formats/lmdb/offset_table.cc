#include "formats/lmdb/offset_table.h"

#include <algorithm>
#include <array>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/memory_share.h"
#include "formats/lmdb/layout.h"
#include "io/output_file.h"

namespace dlfeed::formats::lmdb {
namespace {

constexpr std::size_t kEntriesInPage = 255;
constexpr std::uint64_t kPagesInRead = 64;
constexpr std::uint64_t kMissesBeforeAll = 3;

// 32 MB, or two million samples.
constexpr std::size_t kPagesAlwaysKept = 8192;

/// For all tables of the process. Other pages are read again at each use: under shuffling, replacing kept pages would
/// gain nothing.
std::size_t most_pages_kept() {
  constexpr std::size_t kPageBytes = 4096;
  return std::max(kPagesAlwaysKept, room_for_tables() / kPageBytes);
}

std::atomic<std::size_t> pages_kept = 0;

std::uint64_t stamp_of(const Tree& tree, std::uint64_t all_seals) { return chain_checksum(tree.stamp(), all_seals); }

}  // namespace

struct OffsetTable::Page {
  struct Entry {
    std::uint64_t offset;
    std::uint32_t size;
    std::uint32_t seal;
  };

  std::array<Entry, kEntriesInPage> entries;
  std::uint64_t number;
  std::uint64_t stored_checksum;

  Bytes bytes() const { return std::as_bytes(std::span(this, 1)); }
  std::uint64_t true_checksum(std::uint64_t stamp) const {
    return checksum(bytes().first(offsetof(Page, stored_checksum)), stamp);
  }
};

void OffsetTable::write(const std::filesystem::path& path, const Tree& tree, const RandomAccessFile& seals,
                        std::uint64_t all_seals) {
  const std::uint64_t samples = seals.size() / sizeof(std::uint32_t);
  io::OutputFile file(path);
  Page page{};
  std::array<std::uint32_t, kEntriesInPage> page_seals{};
  std::uint64_t index = 0;
  tree.for_each([&](Bytes key, Extent value) {
    if (index == samples || !std::ranges::equal(key, sample_key(index))) return;
    const std::size_t slot = index % kEntriesInPage;
    if (slot == 0) {
      page = {.entries = {}, .number = index / kEntriesInPage, .stored_checksum = 0};
      const std::size_t count = std::min(kEntriesInPage, samples - index);
      seals.read(index * sizeof(std::uint32_t), std::as_writable_bytes(std::span(page_seals).first(count)));
    }
    page.entries[slot] = {value.offset, static_cast<std::uint32_t>(value.size), page_seals[slot]};
    if (++index == samples || slot + 1 == kEntriesInPage) {
      page.stored_checksum = page.true_checksum(stamp_of(tree, all_seals));
      file.write(page.bytes());
    }
  });
  if (index != samples) fail<IoError>("Sample {} was written, but cannot be found again.", index);
  file.close();
}

std::unique_ptr<OffsetTable> OffsetTable::open(const FileSystem& file_system, const std::filesystem::path& path,
                                               const Tree& tree, std::uint64_t all_seals) {
  try {
    auto table = std::make_unique<OffsetTable>(file_system.open(path), stamp_of(tree, all_seals));
    if (table->file_->traits().is_remote) table->file_->prefetch({0, kPagesInRead * sizeof(Page)});
    Page first;
    return table->read_page(0, first, {}) ? std::move(table) : nullptr;
  } catch (const IoError&) {
    return nullptr;
  }
}

OffsetTable::OffsetTable(FilePtr file, std::uint64_t stamp)
    : file_(std::move(file)), stamp_(stamp), kept_(std::min(file_->size() / sizeof(Page), most_pages_kept())) {}

OffsetTable::~OffsetTable() {
  for (const auto& slot : kept_) {
    if (const std::unique_ptr<const Page> page{slot.load()}) --pages_kept;
  }
}

bool OffsetTable::read_page(std::uint64_t number, Page& page, const IoContext& io) const {
  if (number >= file_->size() / sizeof(Page)) return false;
  file_->read(number * sizeof(Page), std::as_writable_bytes(std::span(&page, 1)), io);
  return is_sound(number, page);
}

bool OffsetTable::is_sound(std::uint64_t number, const Page& page) const {
  return page.number == number && page.stored_checksum == page.true_checksum(stamp_);
}

void OffsetTable::keep(std::uint64_t number, const Page& page) const {
  if (number >= kept_.size() || pages_kept.load(std::memory_order_relaxed) >= most_pages_kept()) return;
  const Page* copy = new Page(page);
  const Page* none = nullptr;
  if (kept_[number].compare_exchange_strong(none, copy)) {
    ++pages_kept;
  } else {
    delete copy;
  }
}

void OffsetTable::keep_pages_around(std::uint64_t number, const IoContext& io) const {
  if (number >= kept_.size() || pages_kept.load(std::memory_order_relaxed) >= most_pages_kept()) return;
  const std::uint64_t first = number / kPagesInRead * kPagesInRead;
  std::vector<Page> pages(std::min(kPagesInRead, kept_.size() - first));
  file_->read(first * sizeof(Page), std::as_writable_bytes(std::span(pages)), io);
  for (std::uint64_t i = 0; i < pages.size(); ++i) {
    if (kept_[first + i] == nullptr && is_sound(first + i, pages[i])) keep(first + i, pages[i]);
  }
}

void OffsetTable::prefetch_kept_pages() const {
  const std::size_t room = kPagesAlwaysKept - std::min(pages_kept.load(), kPagesAlwaysKept);
  for (std::uint64_t first = 0; first < std::min(kept_.size(), room); first += kPagesInRead) {
    if (kept_[first] == nullptr) file_->prefetch({first * sizeof(Page), kPagesInRead * sizeof(Page)});
  }
}

std::optional<RecordPlace> OffsetTable::find(std::uint64_t index, const IoContext& io) const {
  const std::uint64_t number = index / kEntriesInPage;
  const Page* page = number < kept_.size() ? kept_[number].load(std::memory_order_acquire) : nullptr;
  if (page == nullptr && number < kept_.size() && file_->traits().is_remote) {
    // There many pages take no longer than one, and after a few misses a shuffled batch soon wants them all.
    if (++pages_missed_ == kMissesBeforeAll) prefetch_kept_pages();
    keep_pages_around(number, io);
    page = kept_[number].load(std::memory_order_acquire);
  }
  Page fresh;
  if (page == nullptr) {
    if (!read_page(number, fresh, io)) return std::nullopt;
    // A caller that looks at only a sample or two needs no other pages.
    ++pages_missed_ <= 2 ? keep(number, fresh) : keep_pages_around(number, io);
    page = &fresh;
  }
  const Page::Entry& entry = page->entries[index % kEntriesInPage];
  return RecordPlace{{entry.offset, entry.size}, entry.seal};
}

}  // namespace dlfeed::formats::lmdb
