#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/string_list.h"

namespace dlfeed::formats::archive {

/// One file in an archive.
struct Member {
  enum class Method : std::uint8_t {
    kPlain,
    kDeflate,
    kStream,  ///< Only libarchive can read it, on its way through the whole archive.
  };

  std::uint64_t size = 0;
  /// In the archive's file. For a stream, the number of entries before it.
  std::uint64_t offset = 0;
  std::uint64_t stored_size = 0;
  std::optional<std::uint32_t> crc{};
  Method method = Method::kPlain;
  /// Whether `offset` is that of a zip file's local header, which the bytes follow.
  bool has_header = false;
};

/// An archive's regular files, in its own order.
struct Contents {
  StringList names;
  std::vector<Member> members;

  /// "a//b" becomes "a/b", as it does on unpacking.
  void add(std::string name, const Member& member) {
    name.erase(std::unique(name.begin(), name.end(), [](char a, char b) { return a == '/' && b == '/'; }), name.end());
    names.push_back(name);
    members.push_back(member);
  }
};

}  // namespace dlfeed::formats::archive
