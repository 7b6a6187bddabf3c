#pragma once

#include "chunks/cached_blocks.h"
#include "formats/format.h"

namespace dlfeed::formats::tokens {

inline constexpr std::string_view kMegatronMagic{"MMIDIDX\0\0", 9};

/// Megatron's `.idx` file, which says where each sequence lies in the `.bin` file. It is read a piece at a time,
/// through the cache of blocks. Safe from many threads.
class MegatronIndex {
 public:
  /// Throws SampleError.
  explicit MegatronIndex(FilePtr file);

  /// The index beside a `.bin` file, or null.
  static FilePtr find_for(const Source& source);

  DType dtype() const { return dtype_; }
  std::uint64_t size() const { return size_; }
  std::int64_t length(std::uint64_t sequence, const IoContext& io) const;
  std::uint64_t offset(std::uint64_t sequence, const IoContext& io) const;

 private:
  template <typename Number>
  Number entry(std::uint64_t table, std::uint64_t number, const IoContext& io) const;

  FilePtr file_;
  DType dtype_;
  std::uint64_t size_;
  /// By their offsets in the file.
  chunks::CachedBlocks pieces_;
};

}  // namespace dlfeed::formats::tokens
