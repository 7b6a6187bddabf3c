#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "formats/byte_stream.h"

struct archive;

namespace dlfeed::formats {

/// What an archive's header says of one of its entries.
struct Entry {
  std::string name;
  std::uint64_t size = 0;
  /// Set for a link: where it leads, from the archive's root.
  std::optional<std::string> target{};
  bool is_file = false;
  bool is_sparse = false;
};

/// libarchive, reading one format. It serves one thread. Faults are SampleErrors.
class LibraryReader {
 public:
  enum class Format : std::uint8_t {
    kTar,
    kZip,         ///< By its local headers alone.
    kCompressed,  ///< bzip2, xz, zstd or lz4, whose content is the one entry.
  };

  /// It begins at the position of `input`, which must outlive it.
  LibraryReader(BufferedStream& input, Format format);
  LibraryReader(const LibraryReader&) = delete;
  LibraryReader& operator=(const LibraryReader&) = delete;

  /// Moves to the next entry. Empty at the end.
  std::optional<Entry> next();
  /// Reads from the current entry. Fills less than all of `into` only at its end.
  std::size_t read(std::span<std::byte> into);

  /// Positions in the input: `header_position` is where the latest call of `next` looked for a header, and the other is
  /// the end of the bytes that the library has used.
  std::uint64_t header_position() const;
  std::uint64_t position() const;

 private:
  struct Free {
    void operator()(::archive* reader) const;
  };

  void check(std::int64_t status) const;

  BufferedStream& input_;
  std::uint64_t start_;
  /// An exception from a callback, through which none may pass.
  std::exception_ptr error_;
  std::unique_ptr<::archive, Free> reader_;
};

/// The content of the current entry of `reader`, which must outlive it.
std::unique_ptr<Stream> entry_stream(LibraryReader& reader);

/// The content of the first entry of `packed`.
std::unique_ptr<Stream> unpacking_stream(std::unique_ptr<Stream> packed, LibraryReader::Format format);

}  // namespace dlfeed::formats
