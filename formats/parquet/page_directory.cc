#include "formats/parquet/page_directory.h"

#include <algorithm>

#include "core/fail.h"

namespace dlfeed::formats::parquet {

PageDirectory PageDirectory::from_offset_index(Bytes index, std::uint64_t rows) {
  const std::vector<PageLocation> locations = parse_offset_index(index);
  if (locations.empty() || locations[0].first_row != 0 || locations.back().first_row > rows ||
      !std::ranges::is_sorted(locations, {}, &PageLocation::first_row) ||
      std::ranges::adjacent_find(locations, std::greater(),
                                 [](const PageLocation& page) { return page.extent.offset; }) != locations.end())
    fail<SampleError>("Its offset index is corrupt.");
  PageDirectory directory;
  for (std::size_t i = 0; i < locations.size(); ++i) {
    const std::uint64_t end = i + 1 < locations.size() ? locations[i + 1].first_row : rows;
    directory.pages.push_back({locations[i].extent, locations[i].first_row, end - locations[i].first_row});
  }
  return directory;
}

PageDirectory PageDirectory::from_pages(const PageReader& reader, const ColumnChunk& chunk, bool has_lists,
                                        std::uint64_t rows) {
  PageDirectory directory;
  std::uint64_t rows_found = 0;
  for (std::uint64_t offset = chunk.extent.offset, entries = 0; entries < chunk.entries;) {
    const PageHeader header = reader.header_at(offset);
    Entry page = {{offset, header.header_bytes + header.stored_bytes}, rows_found, header.entries};
    offset = page.extent.end();
    if ((header.type != PageType::kData && header.type != PageType::kDataV2) || header.entries == 0) continue;
    if (has_lists && header.type == PageType::kDataV2) {
      page.rows = header.rows;
    } else if (has_lists) {
      const std::vector<std::uint8_t> levels = reader.read(page.extent.offset, header, nullptr).repetitions;
      page.rows = std::ranges::count(levels, 0);
      page.continues_row = levels[0] != 0;
    }
    entries += header.entries;
    rows_found += page.rows;
    directory.pages.push_back(page);
  }
  if (rows_found != rows || directory.pages[0].continues_row)
    fail<SampleError>("Its pages hold {} rows, and the footer says {}.", rows_found, rows);
  return directory;
}

std::size_t PageDirectory::page_of(std::uint64_t row) const {
  return std::ranges::upper_bound(pages, row, {}, &Entry::first_row) - pages.begin() - 1;
}

}  // namespace dlfeed::formats::parquet
