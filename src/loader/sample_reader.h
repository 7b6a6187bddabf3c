#pragma once

#include <set>
#include <span>
#include <vector>

#include "dlfeed/dataset.h"
#include "transforms/program.h"

namespace dlfeed::detail {

/// The schema as the steps see it: a field of frames has the type of one frame.
Schema schema_of_frames(const Dataset& dataset);

/// Reads what a program needs of a sample. For a field whose first step is a patch, that is only the patch. A window of
/// image files stays encoded, so that its steps can decode no more than they show. Safe from many threads.
class SampleReader {
 public:
  /// What the draws of a sample's steps depend on.
  struct Draws {
    std::uint64_t key;
    std::uint64_t place;
  };

  /// Both must outlive it. Throws ArgumentError for a patch that fits no sample.
  SampleReader(const Dataset& dataset, const Program& program);

  bool reads_patches() const { return !patches_.empty(); }

  /// Whether a field has no step but a patch, which may then be read straight into the batch.
  bool has_only_patch(std::size_t field) const { return only_patched_.contains(field); }

  /// Sets the value of each wanted field, or else its entry in `frames`. Returns the bytes read.
  std::uint64_t read(ReadContext context, Draws draws, std::span<std::span<const Value>> frames) const;
  /// It ignores errors, which the later read will report.
  void locate(ReadContext context, Draws draws, ReadRequests& requests) const;

 private:
  /// A patch that is the first step of all fields of its key.
  struct FirstPatch {
    const Patch* step;
    std::vector<std::size_t> fields;
    std::uint64_t draw_key;
  };

  void add_if_first_patch(const Program::Stage& stage, const Program& program);
  /// One for each of its fields, or none if they must be read whole.
  std::span<const Box> boxes_of(const FirstPatch& patch, ReadContext& context, Draws draws) const;

  const Dataset& dataset_;
  std::vector<FirstPatch> patches_;
  std::set<std::size_t> only_patched_;
  std::vector<std::size_t> windows_of_images_;
};

}  // namespace dlfeed::detail
