#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "chunks/cached_blocks.h"
#include "formats/file_list.h"
#include "formats/file_search.h"
#include "formats/npy_header.h"

namespace dlfeed::formats {

/// A field whose values are the files that a column lists, or their paths.
class FileColumn {
 public:
  struct Listed {
    const StringList& cells;
    std::string name;
    /// The kind that the user has asked for, if any.
    std::optional<FieldKind> kind;
    Location location;
    /// In a manifest, the line of each cell. Empty for a table.
    std::span<const std::uint64_t> lines{};
  };

  /// Throws an IoError that names the line or the row of a missing file, unless the source is read whole.
  FileColumn(const Listed& listed, const Source& source);

  const Field& field() const { return field_; }
  std::string_view name_at(std::size_t row) const { return files_.names()[row]; }
  /// All its paths, for a checksum. They do not depend on where the folder is.
  Bytes content() const { return bytes_of(files_.names().text); }
  /// Whether all paths name their files byte for byte, so that the manifest's encoding does not matter to them.
  bool is_verbatim() const { return is_verbatim_; }

  Value read(ReadContext& context) const;
  void locate(ReadContext& context, ReadRequests& requests) const;

  /// As those of a Dataset, for `.npy` files. A box has one sample.
  bool has_boxes() const { return field_.kind == Kind::kArray; }
  std::optional<Shape> shape_of(ReadContext& context) const;
  void read_box(const Box& box, std::span<std::byte> into, ReadContext& context) const;
  void locate_box(const Box& box, ReadContext& context) const;

 private:
  struct OpenArray {
    /// Far more than it takes, so that the cache keeps some thousands of files open at most.
    static std::size_t size() { return std::size_t{128} << 10; }

    FilePtr file;
    NpyHeader header;
  };

  std::shared_ptr<const OpenArray> open_array(std::size_t row, const IoContext& io) const;
  StringList find_files(const StringList& listed, const Source& source);
  Field field_of_npy_files(const std::string& name) const;
  Bytes read_file(std::size_t row, Scratch& scratch, const IoContext& io) const;
  std::string no_such_file(std::size_t row) const;

  Location location_;
  std::set<std::size_t> missing_rows_;
  bool is_verbatim_ = true;
  FileList files_;
  Field field_;
  chunks::CachedObjects<OpenArray> open_arrays_;
};

}  // namespace dlfeed::formats
