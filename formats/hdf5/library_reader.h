#pragma once

#include <memory>
#include <span>
#include <string>

#include "chunks/chunked_array.h"
#include "formats/hdf5/description.h"
#include "formats/hdf5/driver.h"

namespace dlfeed::formats::hdf5 {

/// Reads an array through the library, one thread at a time in the whole process. Only the few arrays that were read
/// last stay open in it, because each open file takes a megabyte or more.
class LibraryReader {
 public:
  /// `array` and `limits` must outlive it.
  LibraryReader(std::shared_ptr<Container> container, const Description& array, const Limits& limits)
      : container_(std::move(container)), array_(array), limits_(limits) {}
  ~LibraryReader();
  LibraryReader(const LibraryReader&) = delete;
  LibraryReader& operator=(const LibraryReader&) = delete;

  /// Gives elements as they are in memory: `hvl_t` or `char*` where they vary, which point into the context's scratch.
  void read(chunks::Rows rows, std::span<std::byte> into, ReadContext& context) const;

 private:
  std::shared_ptr<Container> container_;
  const Description& array_;
  const Limits& limits_;
  mutable std::atomic<bool> has_read_ = false;
};

}  // namespace dlfeed::formats::hdf5
