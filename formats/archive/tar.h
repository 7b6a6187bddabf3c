#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/limits.h"
#include "formats/archive_member.h"
#include "formats/libarchive.h"

namespace dlfeed::formats::archive {

bool starts_like_tar(std::string_view start);
bool starts_like_compressed(std::string_view start);

/// The name less its `.tar`, `.tar.gz`, `.tgz` or the like. Empty if it has no such extension.
std::optional<std::string_view> stem_of_tar(std::string_view name);

/// Goes through the entries of a tar, compressed or not, and on past any end marker that more of them follow. It serves
/// one thread. Faults are SampleErrors.
class TarCursor {
 public:
  enum class Nesting : std::uint8_t {
    kFlat,
    kEnterTars,  ///< A tar in it stands for a folder: the entries of "a.tar" come as "a/...".
  };

  /// `file`, `limits` and `io` must outlive it.
  TarCursor(const RandomAccessFile& file, Nesting nesting, const Limits& limits, const IoContext& io = kPlainIo);
  ~TarCursor();
  TarCursor(const TarCursor&) = delete;
  TarCursor& operator=(const TarCursor&) = delete;

  /// Moves to the next entry. False at the end.
  bool advance();
  /// How many entries it has come to.
  std::uint64_t entries() const { return entries_; }

  /// The current entry's header. The next two calls also refer to that entry.
  const Entry& entry() const { return entry_; }
  Member member() const;
  std::vector<std::byte> read();

  /// A sentence for each sign so far that entries are lost.
  const std::vector<std::string>& corruption() const { return corruption_; }

 private:
  class Tar;

  bool advance_in_inner();
  void enter();

  const RandomAccessFile& file_;
  const IoContext& io_;
  Nesting nesting_;
  const Limits& limits_;
  std::vector<std::string> corruption_;
  std::unique_ptr<Tar> outer_;
  /// The tar that the outer one's current entry is, or null.
  std::unique_ptr<Tar> inner_;
  std::string inner_name_;
  Entry entry_;
  std::uint64_t entries_ = 0;
};

}  // namespace dlfeed::formats::archive
