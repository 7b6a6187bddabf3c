#pragma once

#include "formats/format.h"
#include "formats/joined_arrays.h"

namespace dlfeed::formats {

/// The base of a reader whose fields are arrays in a hierarchy of groups, as in HDF5 and Zarr.
class JoinedDataset : public StoredDataset {
 public:
  explicit JoinedDataset(const Source& from) : StoredDataset(from) { traits_.has_field_order = false; }

  std::uint64_t size() const final { return fields_[0]->size(); }
  /// The ends of all arrays whose rows are samples.
  std::vector<std::uint64_t> sequence_ends() const final;
  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t samples) const final {
    return {this, field, index, std::min(samples, fields_[field]->part_at(index).end - index)};
  }

 protected:
  /// Throws unless each of its samples belongs with the same sample of the fields before it. `arrays` must stay in
  /// place.
  void add_field(const Field& field, const JoinedArrays& arrays);

 private:
  /// That of the first field that has one, or else the index.
  std::string key_at(std::uint64_t index, const IoContext& io) const final;

  std::vector<const JoinedArrays*> fields_;
};

}  // namespace dlfeed::formats
