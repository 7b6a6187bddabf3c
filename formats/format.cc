#include "formats/format.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "chunks/cached_blocks.h"
#include "core/checksum.h"
#include "core/index.h"

namespace dlfeed::formats {

std::string Source::open_file() {
  constexpr std::uint64_t kStartBytes = 4096;
  if (file_system->stat(path).type == FileType::kFolder) return "";
  file = file_system->open(path);
  return file->read_text({0, std::min(file->size(), kStartBytes)});
}

void Source::note_entry() const {
  scan->entries.fetch_add(1, std::memory_order_relaxed);
  if (scan->is_abandoned) throw Error("Opening was interrupted.");
}

std::vector<std::string> Source::stored_names() const {
  std::vector<std::string> names;
  for (const FieldChoice& choice : fields) {
    if (std::ranges::count(names, choice.stored) == 0) names.push_back(choice.stored);
  }
  return names;
}

bool Source::asks_for(std::string_view stored_name) const {
  return std::ranges::count(fields, stored_name, &FieldChoice::stored) != 0;
}

std::string StoredDataset::read_key(std::uint64_t index, const IoContext& io) const {
  check_index(index, size());
  return key_at(index, io);
}

std::string StoredDataset::describe(std::uint64_t index) const try {
  return describe_sample(source_.name, index, read_key(index, {.may_retry = false}));
} catch (const Error&) {
  return describe_sample(source_.name, index, std::to_string(index));
}

std::vector<StoredPart> StoredDataset::stored_parts() const {
  StoredPart part = {this, traits_.is_wholly_hashed ? nullptr : source_.file.get(), traits_.has_field_order};
  part.is_remote = source_.file_system->traits().is_remote;
  part.has_file_per_sample = traits_.has_file_per_sample;
  part.may_have_missing_values = traits_.may_have_missing_values;
  for (const Warnings::Entry& warning : warnings_.entries()) {
    if (warning.topic == Warnings::Topic::kCorruption) part.corruption.push_back(warning.message);
  }
  return {part};
}

std::uint64_t StoredDataset::fingerprint() const {
  const std::uint64_t samples_read = blocks().most_at_once ? 1 : 8;
  std::vector<std::size_t> wanted(schema().fields.size());
  std::iota(wanted.begin(), wanted.end(), 0);
  std::vector<Value> values(wanted.size());
  std::uint64_t all = size();
  Scratch scratch;
  for (std::uint64_t index = 0; index < size(); index += divide_up(size(), samples_read), scratch.reset()) {
    try {
      ReadContext context = {.index = index, .wanted = wanted, .values = values, .scratch = scratch};
      read(context);
      for (const Value& value : values) all = checksum(value.data(), all);
    } catch (const SampleError&) {
      // A bad sample counts by its place alone.
    }
  }
  return all;
}

std::string describe_sample(const std::string& dataset, std::uint64_t index, const std::string& key) {
  const std::string number = std::to_string(index);
  return (dataset.empty() ? "Sample " : dataset + ", sample ") + number + (key == number ? "" : " (" + key + ")");
}

void prefetch_end_if_remote(const RandomAccessFile& file) {
  constexpr std::uint64_t kLikelyBytes = std::uint64_t{128} << 10;
  if (file.traits().is_remote && file.size() > kLikelyBytes) file.prefetch({file.size() - kLikelyBytes, kLikelyBytes});
}

Blocks plain_blocks(std::uint64_t samples, std::uint64_t bytes) {
  constexpr std::uint64_t kBlockBytes = std::uint64_t{4} << 20;
  const std::uint64_t sample_bytes = std::max<std::uint64_t>(bytes / std::max<std::uint64_t>(samples, 1), 1);
  // A power of two, so that a compacted copy, which is a little smaller, nearly always gives the same.
  return {.samples = std::bit_floor(std::max<std::uint64_t>(kBlockBytes / sample_bytes, 1))};
}

Blocks costly_blocks(std::uint64_t samples, std::uint64_t bytes) {
  // Workers overlap two windows of blocks, and in a shard a sampler's block may lie across two of the file's. The count
  // must not depend on the machine, because it decides the sampler's order.
  constexpr std::uint64_t kOverlap = 4;
  chunks::BlockCache::reserve(kOverlap * bytes);
  return {samples, std::max<std::uint64_t>(chunks::kBlockCacheBytes / kOverlap / std::max<std::uint64_t>(bytes, 1), 1)};
}

}  // namespace dlfeed::formats
