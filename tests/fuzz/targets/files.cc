#include <algorithm>

#include "dlfeed/error.h"
#include "formats/manifest/text.h"
#include "formats/npy_header.h"
#include "formats/zip.h"
#include "tests/fuzz/target.h"

namespace dlfeed::fuzz {
namespace {

/// Its parsers are not ours, and a window of the 64 MiB that are always allowed would count as a find.
bool is_left_to_libarchive(const std::filesystem::path& path) try {
  using formats::Member;
  return std::ranges::count(formats::list_zip(*local_file_system()->open(path)).members, Member::Method::kRareInZip,
                            &Member::method) != 0;
} catch (const SampleError&) {
  return false;
}

bool put_listed_files() {
  const std::string array =
      std::string("\x93NUMPY\1\0\x38\0", 10) + "{'descr': '<i2', 'fortran_order': False, 'shape': (2,)}\n" + "1234";
  for (const char* name : {"a.jpg", "b.png", "c", "d/a.jpg", "d/b.jpg", "d/\xC3\xA9.jpg"})
    put_file(std::string("listed/") + name, bytes_of("P5 1 1 255 x"));
  for (const char* name : {"listed/a.npy", "listed/b.npy"}) put_file(name, bytes_of(array));
  return true;
}

}  // namespace

// A manifest, and the choices.
bool manifest(Bytes input) {
  [[maybe_unused]] static const bool has_files = put_listed_files();
  auto parts = parts_of(input, 2);
  // A slash stays only behind the one folder's name, so that no path leads out of the temporary folder.
  std::byte before{};
  for (std::byte& letter : parts[0]) {
    if ((letter == std::byte{'/'} || letter == std::byte{'\\'}) && before != std::byte{'d'}) letter = std::byte{'-'};
    before = letter;
  }
  if (!formats::manifest::is_text(text_of(parts[0]))) return false;
  return reads_whole(put_file("listed/manifest", parts[0]), text_of(parts[1]));
}

// A `.npy` file or a zip file, of arrays or of any samples, and the choices.
bool arrays(Bytes input) {
  const auto parts = parts_of(input, 2);
  const std::string_view file = text_of(parts[0]);
  if (!file.starts_with(formats::kNpyMagic) && !formats::starts_like_zip(file)) return false;
  const BlindChecksums blind;
  const std::filesystem::path path = put_file("arrays", parts[0]);
  return !is_left_to_libarchive(path) && reads_whole(path, text_of(parts[1]));
}

}  // namespace dlfeed::fuzz
