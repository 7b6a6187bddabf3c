#include "formats/tokens/megatron_index.h"

#include <array>

#include "core/fail.h"

namespace dlfeed::formats::tokens {
namespace {

// The header has the magic, a version, a code for the dtype, and the numbers of sequences and of documents. Then come
// each sequence's length as int32, each one's offset as int64, and the first sequence of each document.
constexpr std::size_t kVersionAt = 9;
constexpr std::size_t kCodeAt = 17;
constexpr std::size_t kSequencesAt = 18;
constexpr std::size_t kHeaderBytes = 34;

/// By their codes, from 1.
constexpr std::array kDTypes = {DType::kUInt8, DType::kInt8,    DType::kInt16,   DType::kInt32,
                                DType::kInt64, DType::kFloat64, DType::kFloat32, DType::kUInt16};

}  // namespace

MegatronIndex::MegatronIndex(FilePtr file) : file_(std::move(file)) {
  if (file_->size() < kHeaderBytes) fail<SampleError>("{} is truncated.", file_->path());
  const std::string text = file_->read_text({0, kHeaderBytes});
  const Bytes header = bytes_of(text);
  if (const auto version = load<std::uint64_t>(header, kVersionAt); version != 1)
    fail<SampleError>("{} has version {} of Megatron's index, and dlfeed reads 1.", file_->path(), version);
  const auto code = load<std::uint8_t>(header, kCodeAt);
  if (code < 1 || code > kDTypes.size()) fail<SampleError>("{} has the unknown dtype {}.", file_->path(), code);
  dtype_ = kDTypes[code - 1];
  size_ = load<std::uint64_t>(header, kSequencesAt);
  if (size_ > (file_->size() - kHeaderBytes) / (sizeof(std::int32_t) + sizeof(std::int64_t)))
    fail<SampleError>("{} is truncated: it is too short for its {} sequences.", file_->path(), size_);
}

FilePtr MegatronIndex::find_for(const Source& source) {
  const std::filesystem::path path = std::filesystem::path(source.path).replace_extension(".idx");
  if (!source.file || source.path.extension() != ".bin" ||
      io::type_or_missing(*source.file_system, path) != FileType::kFile)
    return nullptr;
  const FilePtr index = source.file_system->open(path);
  return index->read_text({0, std::min<std::uint64_t>(index->size(), kMegatronMagic.size())}) == kMegatronMagic
             ? index
             : nullptr;
}

template <typename Number>
Number MegatronIndex::entry(std::uint64_t table, std::uint64_t number, const IoContext& io) const {
  constexpr std::uint64_t kEntriesInPiece = 4096;
  const std::uint64_t first = number / kEntriesInPiece * kEntriesInPiece;
  const std::uint64_t start = table + first * sizeof(Number);
  const auto read_piece = [&] {
    std::vector<std::byte> piece(std::min(kEntriesInPiece, size_ - first) * sizeof(Number));
    file_->read(start, piece, io);
    return piece;
  };
  const auto value =
      load<Number>(*pieces_.get(start, /*wait=*/true, read_piece, io), (number - first) * sizeof(Number));
  if (value < 0) fail<SampleError>("{} is corrupt: it has a negative length or offset.", file_->path());
  return value;
}

std::int64_t MegatronIndex::length(std::uint64_t sequence, const IoContext& io) const {
  return entry<std::int32_t>(kHeaderBytes, sequence, io);
}

std::uint64_t MegatronIndex::offset(std::uint64_t sequence, const IoContext& io) const {
  return entry<std::int64_t>(kHeaderBytes + size_ * sizeof(std::int32_t), sequence, io);
}

}  // namespace dlfeed::formats::tokens
