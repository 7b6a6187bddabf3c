#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/string_list.h"

namespace dlfeed::formats {

/// One file in an archive.
struct Member {
  enum class Method : std::uint8_t {
    kPlain,
    kDeflate,
    kRareInZip,  ///< Such as bzip2 or LZMA, which libarchive unpacks.
    kDeflate64,
    kEncrypted,
    kStream,  ///< It can be reached only by reading the tar from its start.
  };

  bool is_readable() const { return method != Method::kDeflate64 && method != Method::kEncrypted; }
  bool is_in_stream() const { return method == Method::kStream; }

  std::uint64_t size = 0;
  /// The member's offset in the archive's file. For a stream, the number of entries before it.
  std::uint64_t offset = 0;
  std::uint64_t stored_size = 0;
  std::optional<std::uint32_t> crc{};
  Method method = Method::kPlain;
  /// Whether `offset` is that of a zip file's local header, which the bytes follow.
  bool has_header = false;
  /// For a tar whose list of members comes from an index: a checksum of the block before the bytes. Otherwise 0.
  std::uint32_t header_checksum = 0;
};

/// An archive's regular files, in its own order.
struct Contents {
  /// "a//b" becomes "a/b", as it does on unpacking.
  void add(std::string name, const Member& member);
  /// Makes each of `links` the file that it leads to. Removes those that lead to no file, and returns their names.
  std::vector<std::string> follow_links();

  StringList names;
  std::vector<Member> members;
  /// The target of each member that is a link, from the archive's root.
  std::map<std::size_t, std::string> links;
};

/// Where a symbolic link of that name leads, from the archive's root.
std::string target_from_root(const std::string& link, const std::string& target);

}  // namespace dlfeed::formats
