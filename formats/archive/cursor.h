#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dlfeed/limits.h"
#include "formats/archive/member.h"
#include "io/file.h"
#include "io/inflater.h"

struct archive;
struct archive_entry;

namespace dlfeed::formats::archive {

bool starts_like_tar(std::string_view start);
bool starts_like_compressed(std::string_view start);

/// libarchive on its way through a tar or zip file, compressed or not. It serves one thread. Faults are SampleErrors.
class Cursor {
 public:
  explicit Cursor(io::File file);
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  /// Moves to the next entry. False at the end.
  bool advance();
  /// How many entries it has come to.
  std::uint64_t entries() const { return entries_; }

  /// The current entry's content, which must be within the limits.
  std::vector<std::byte> read(const Limits& limits);

  /// Goes to the end. Links are replaced by what they lead to.
  Contents list(const Limits& limits, const std::function<void()>& after_entry);

 private:
  struct Free {
    void operator()(::archive* reader) const;
  };

  std::size_t fetch();
  std::int64_t skip(std::int64_t bytes);
  void check(std::int64_t status);
  bool is_compressed() const;
  Member current_member() const;

  io::File file_;
  std::uint64_t offset_ = 0;
  /// libarchive does not check gzip's checksums.
  std::optional<io::Inflater> gzip_;
  std::vector<std::byte> buffer_;
  std::size_t next_read_;
  std::exception_ptr error_;
  std::unique_ptr<::archive, Free> reader_;
  archive_entry* entry_ = nullptr;
  std::uint64_t entries_ = 0;
};

}  // namespace dlfeed::formats::archive
