#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "formats/file_list.h"
#include "formats/file_search.h"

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

 private:
  StringList find_files(const StringList& listed, const Source& source);
  Field field_of_npy_files(const std::string& name) const;
  Bytes read_file(std::size_t row, Scratch& scratch, const IoContext& io) const;
  std::string no_such_file(std::size_t row) const;

  Location location_;
  std::set<std::size_t> missing_rows_;
  bool is_verbatim_ = true;
  FileList files_;
  Field field_;
};

}  // namespace dlfeed::formats
