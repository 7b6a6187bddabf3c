#include "formats/hdf5/opening_reads.h"

#include <algorithm>

#include "core/fail.h"
#include "core/text.h"
#include "formats/hdf5/reader.h"
#include "io/planned_reads.h"

namespace dlfeed::formats::hdf5 {
namespace {

/// More would not stay in memory until they are used.
constexpr std::size_t kMostOpeningReads = 2048;

class RecordedFile final : public RandomAccessFile {
 public:
  explicit RecordedFile(FilePtr file) : RandomAccessFile(file->path(), file->info()), file_(std::move(file)) {}

  void read_at(std::uint64_t offset, std::span<std::byte> into, const IoContext& io) const override {
    reads.add(*this, {offset, into.size()});
    file_->read_at(offset, into, io);
  }

  mutable detail::PlannedReads reads;

 private:
  FilePtr file_;
};

}  // namespace

std::string list_opening_reads(const std::filesystem::path& path, const Limits& limits) try {
  const auto file = std::make_shared<RecordedFile>(io::local_files()->open(path));
  open_dataset({.path = path, .limits = limits, .file = file});
  file->reads.merge(StorageTraits{.widest_gap = std::uint64_t{128} << 10});
  std::string list;
  for (const auto& read : file->reads.reads().first(std::min(file->reads.reads().size(), kMostOpeningReads)))
    list += fmt::format("{}{}+{}", list.empty() ? "" : " ", read.extent.offset, read.extent.size);
  return list;
} catch (const SampleError&) {
  // A limit refuses it, which whoever opens it may raise.
  return "";
}

void prefetch_opening_reads(const RandomAccessFile& file, std::string_view list) {
  const std::vector<std::string_view> numbers = split(list, " +");
  for (std::size_t at = 0; at + 1 < std::min(numbers.size(), 2 * kMostOpeningReads); at += 2)
    file.prefetch({parse_number(numbers[at]).value_or(0), parse_number(numbers[at + 1]).value_or(0)});
}

}  // namespace dlfeed::formats::hdf5
