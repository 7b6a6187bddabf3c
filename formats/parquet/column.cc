#include "formats/parquet/column.h"

#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/candidates.h"
#include "formats/parquet/assembly.h"

namespace dlfeed::formats::parquet {

Column::Column(const Source& source, Leaf leaf, std::span<const RowGroup> groups, std::size_t position)
    : source_(source), leaf_(std::move(leaf)), chunks_(groups.size()) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const ColumnChunk& stored = chunks_[i].stored = groups[i].chunks[position];
    chunks_[i].rows = groups[i].rows;
    const std::uint64_t size = source.file->size();
    if (!fits(stored.extent.offset, stored.extent.size, size) ||
        !fits(stored.offset_index.offset, stored.offset_index.size, size))
      fail<SampleError>("The column '{}' lies beyond the end of the file, which is corrupt.", leaf_.type.field.name);
    if (leaf_.type.depth == 0 ? stored.entries != groups[i].rows : stored.entries < groups[i].rows)
      fail<SampleError>("Its footer is corrupt: the column '{}' has {} values for {} rows.", leaf_.type.field.name,
                        stored.entries, groups[i].rows);
  }
}

Column::~Column() {
  for (const Chunk& chunk : chunks_) delete chunk.directory.load();
}

PageReader Column::reader_of(const Chunk& chunk, ReadContext& context) const {
  return {*source_.file, leaf_, chunk.stored, source_.limits, context};
}

const Column::KnownPages& Column::directory_of(const Chunk& chunk, ReadContext& context) const {
  if (const KnownPages* known = chunk.directory.load(std::memory_order_acquire)) return *known;
  const ColumnChunk& stored = chunk.stored;
  const auto find_pages = [&] {
    if (stored.offset_index.size == 0)
      return PageDirectory::from_pages(reader_of(chunk, context), stored, leaf_.type.depth != 0, chunk.rows);
    check_opening_bytes("Its offset index", stored.offset_index.size * sizeof(PageDirectory::Entry), source_.limits);
    return PageDirectory::from_offset_index(bytes_of(source_.file->read_text(stored.offset_index, context.io)),
                                            chunk.rows);
  };
  const auto number = static_cast<std::uint64_t>(&chunk - chunks_.data());
  const auto directory = directories_.get(number, /*wait=*/true, find_pages, context.io);
  auto found = std::make_unique<const KnownPages>(
      KnownPages{*directory, std::vector<std::atomic<bool>>(directory->pages.size())});
  const KnownPages* earlier = nullptr;
  return chunk.directory.compare_exchange_strong(earlier, found.get()) ? *found.release() : *earlier;
}

tables::Cells Column::decode(const Chunk& chunk, const PageDirectory& directory, std::size_t page,
                             ReadContext& context) const {
  const PageReader reader = reader_of(chunk, context);
  const GetDictionary dictionary = [&] {
    const auto load = [&] { return reader.read_dictionary(); };
    if (directory.pages.size() == 1) return std::make_shared<const Values>(load());
    return dictionaries_.get(chunk.stored.extent.offset, /*wait=*/true, load, context.io);
  };
  std::vector<Page> pages;
  for (std::size_t next = page; next == page || (next < directory.pages.size() && directory.pages[next].continues_row);
       ++next) {
    const PageDirectory::Entry& entry = directory.pages[next];
    const PageHeader header = reader.header_at(entry.extent.offset);
    if (header.type != PageType::kData && header.type != PageType::kDataV2)
      fail<SampleError>("A page's header is corrupt.");
    pages.push_back(reader.read(entry.extent.offset, header, dictionary));
    if (next != page && entry.rows != 0) break;
  }
  const bool starts_as_listed =
      pages[0].repetitions.empty() || (pages[0].repetitions[0] != 0) == directory.pages[page].continues_row;
  tables::Cells cells = assemble_cells(leaf_, std::move(pages), source_.limits);
  if (cells.rows != directory.pages[page].rows || !starts_as_listed)
    fail<SampleError>("A page is corrupt: it should hold {} whole rows.", directory.pages[page].rows);
  return cells;
}

Column::CellsAt Column::cells_with(RowPlace place, ReadContext& context) const try {
  const Chunk& chunk = chunks_[place.group];
  const KnownPages& directory = directory_of(chunk, context);
  const std::size_t page = directory.page_of(place.row);
  const PageDirectory::Entry& entry = directory.pages[page];
  const auto load = [&] {
    directory.is_announced[page] = false;
    return decode(chunk, directory, page, context);
  };
  auto cells = pages_.get(entry.extent.offset, /*wait=*/true, load, context.io);
  if (cells->rows != entry.rows) fail<SampleError>("Its pages overlap.");
  return {std::move(cells), entry.first_row};
} catch (const SampleError& error) {
  fail_in_field(leaf_.type.field.name, error);
}

Value Column::read(RowPlace place, std::size_t field, ReadContext& context) const {
  const auto [cells, first_row] = cells_with(place, context);
  const std::size_t row = place.row - first_row;
  const Extent extent = cells->extent_of(row);
  check_sample_bytes(extent.size, source_.limits);
  if (!cells->bytes) {
    context.bytes_read += extent.size;
    return cells->value(leaf_.type, row, source_.file->read(extent, context.scratch, context.io));
  }
  // The page may leave the cache before the sample is done.
  const std::span<std::byte> copy = context.room_for(field, extent.size);
  copy_bytes(Bytes(*cells->bytes).subspan(extent.offset, extent.size), copy.data());
  return cells->value(leaf_.type, row, copy);
}

void Column::locate(RowPlace place, ReadContext& context, ReadRequests& requests) const {
  // One read gives such a chunk's headers and values alike.
  constexpr std::uint64_t kSmallChunk = std::uint64_t{32} << 10;
  const Chunk& chunk = chunks_[place.group];
  if (is_read_in_place(place.group) || chunk.stored.extent.size <= kSmallChunk) {
    const auto [cells, first_row] = cells_with(place, context);
    if (!cells->bytes) requests.add(*source_.file, cells->extent_of(place.row - first_row));
    return;
  }
  const KnownPages& directory = directory_of(chunk, context);
  const std::size_t number = directory.page_of(place.row);
  const Extent page = directory.pages[number].extent;
  if (directory.is_announced[number] || pages_.has(page.offset)) return;
  directory.is_announced[number] = true;
  const std::uint64_t start = chunk.stored.extent.offset;
  if (directory.pages[0].extent.offset > start && !dictionaries_.has(start))
    source_.file->prefetch({start, directory.pages[0].extent.offset - start});
  source_.file->prefetch(page);
}

bool Column::is_read_in_place(std::size_t group) const {
  const Chunk& chunk = chunks_[group];
  return chunk.stored.codec == Codec::kNone && leaf_.type.field.kind != Kind::kTextList &&
         chunk.stored.extent.size / kLeastInPlace >= chunk.rows;
}

std::uint64_t Column::count_pages(std::size_t group) const try {
  const ColumnChunk& stored = chunks_[group].stored;
  if (stored.data_pages != 0) return stored.data_pages;
  Scratch scratch;
  ReadContext context = {0, {}, {}, scratch};
  const PageReader reader = reader_of(chunks_[group], context);
  PageHeader first = reader.header_at(stored.extent.offset);
  if (first.type == PageType::kDictionary)
    first = reader.header_at(stored.extent.offset + first.header_bytes + first.stored_bytes);
  return divide_up(stored.entries, std::max<std::uint64_t>(first.entries, 1));
} catch (const SampleError&) {
  // Reading its samples reports that.
  return 1;
}

}  // namespace dlfeed::formats::parquet
