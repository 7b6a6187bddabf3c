#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "formats/format.h"
#include "formats/hdf5/array.h"
#include "formats/hdf5/search.h"

namespace dlfeed::formats::hdf5 {

/// One field of a file that others wrote: the rows of one array or of several, or many arrays that are a sample each.
class Column {
 public:
  /// `source` must outlive it.
  Column(std::string name, bool has_whole_arrays, const Source& source)
      : field_{.name = std::move(name)}, has_whole_arrays_(has_whole_arrays), source_(&source) {}

  /// Adds an array. It must be called during a `Container::Visit`.
  void add(const std::shared_ptr<Container>& container, const Match& match);
  /// After the last `add`: puts the arrays in natural order, and settles the field's type.
  void finish();

  bool empty() const { return parts_.empty(); }
  const Field& field() const { return field_; }
  std::uint64_t size() const { return parts_.back().end; }

  /// Throws unless each sample of `other` belongs with the same sample of this.
  void check_matches(const Column& other) const;
  bool has_wildcard() const { return !parts_.empty() && !parts_[0].capture.empty(); }

  Value read(std::size_t position, ReadContext& context) const;
  void add_requests(ReadContext& context, ReadRequests& requests) const;
  /// A sample's key, which is empty for the rows of a single array.
  std::string key(std::uint64_t index) const;

  /// The first array, whose chunks stand for those of all; null where arrays are read whole.
  const Array* typical_array() const { return has_whole_arrays_ ? nullptr : parts_[0].array.get(); }
  std::string storage() const { return parts_[0].array->storage(); }
  /// The first sample that reaches beyond the end of its file.
  std::optional<std::uint64_t> first_sample_lost() const;

 private:
  struct Part {
    std::unique_ptr<Array> array;
    std::string capture;
    std::size_t captured_length;
    /// The index after its last sample.
    std::uint64_t end = 0;

    const std::string& path() const { return array->description().path; }
  };

  const Part& part_at(std::uint64_t index) const;
  std::uint64_t samples_in(const Part& part) const { return has_whole_arrays_ ? 1 : part.array->description().rows(); }
  chunks::Rows rows_of(const Part& part, std::uint64_t index) const;
  Field field_of_part(const Part& part) const;
  bool holds_images() const;
  Value read_part(const Part& part, std::size_t position, ReadContext& context) const;

  Field field_;
  bool has_whole_arrays_;
  const Source* source_;
  std::vector<Part> parts_;
};

/// Throws a SampleError that says why the array, or each of its rows, cannot be one value.
void check_makes_samples(const Description& array, bool is_read_whole);

}  // namespace dlfeed::formats::hdf5
