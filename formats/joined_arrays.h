#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dlfeed/dataset.h"

namespace dlfeed::formats {

/// How the arrays that a field's name matches make its samples: their rows end to end, or each array as one sample.
class JoinedArrays {
 public:
  struct Part {
    std::uint64_t first() const { return end - samples; }

    std::string path;
    /// The names that wildcards have matched, which pair the matches of two patterns.
    std::string capture;
    /// The length of `path` up to the last of those names.
    std::size_t captured_length;
    std::uint64_t samples;
    /// That of its samples.
    Field type;
    /// How many parts were added before it.
    std::size_t number = 0;
    /// The index after its last sample.
    std::uint64_t end = 0;
  };

  JoinedArrays(std::string name, bool has_whole_arrays) : name_(std::move(name)), has_whole_arrays_(has_whole_arrays) {}

  void add(Part part);
  /// After the last `add`: puts the parts in natural order, and returns the field that they make.
  Field finish();

  bool has_whole_arrays() const { return has_whole_arrays_; }
  std::span<const Part> parts() const { return parts_; }
  std::uint64_t size() const { return parts_.back().end; }
  const Part& part_at(std::uint64_t index) const;
  /// A box whose first axis counts samples, in the part's own indices.
  Box box_in_array(const Part& part, Box box) const;

  bool has_wildcard() const { return !parts_[0].capture.empty(); }
  /// Throws unless each sample of `other` belongs with the same sample of this.
  void check_matches(const JoinedArrays& other) const;
  /// A sample's key, which is empty for the rows of a single array.
  std::string key(std::uint64_t index) const;

 private:
  std::string name_;
  bool has_whole_arrays_;
  std::vector<Part> parts_;
  /// Their ends again, side by side, which are quicker to search.
  std::vector<std::uint64_t> ends_;
};

/// Whether the name fits a pattern in which `*` is any text, and no other character is special.
bool fits_wildcard(const std::string& name, const std::string& wildcard);

}  // namespace dlfeed::formats
