#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "dlfeed/schema.h"
#include "dlfeed/transform.h"
#include "transforms/type_checker.h"

namespace dlfeed::detail {

/// Between a field's name and the number of its view. No field's own name has it.
inline constexpr char kViewMark = '@';

inline std::string_view field_of_view(std::string_view name) { return name.substr(0, name.find(kViewMark)); }

/// The transforms of all fields, checked, in the order in which they run.
///
/// The parts of this folder fit together so: a loader compiles its `transforms` option into a `Program`, which a
/// `TypeChecker` checks. Each worker's `Runner` applies it to a sample. Transforms do not touch pixels: they record
/// their work in the field's `Plan` and its `LazyImage`, which do all of it in one pass when the row is written.
class Program {
 public:
  /// A field, or one view of it.
  struct Slot {
    /// The field's position in the schema.
    std::size_t position;
    /// The type after all its transforms.
    FieldType type;
    bool has_steps = false;
    std::vector<Move> moves{};
    /// As in FieldOptions. The type is then that of one frame.
    bool has_frames = false;
    double pad_value = 0;
  };

  /// Steps that some slots go through together.
  struct Run {
    std::vector<std::size_t> slots;
    Steps steps;
    /// Seeds the random draws. It is a hash of the fields' names, so that draws do not depend on which other fields are
    /// read.
    std::uint64_t draw_key;
    /// The slots outside the key that have a row for each of its boxes.
    std::vector<std::size_t> followers{};
  };

  /// The views, if there are any, start from the trunk's slots once its steps are done.
  struct Stage {
    Run trunk;
    std::vector<Run> views{};
  };

  struct Output {
    std::string name;
    std::size_t slot;
  };

  /// It leaves out the steps that no field that `is_needed` depends on. Throws ArgumentError.
  Program(const Schema& schema, const Transforms& transforms, const std::vector<std::string>& channels_first,
          const std::function<bool(std::string_view)>& is_needed);

  /// The first slots are those of the fields that are read, whose schema positions are in `positions`.
  std::vector<Slot> slots;
  std::vector<std::size_t> positions;
  std::vector<Stage> stages;
  /// The slots to deliver, in the schema's order.
  std::vector<Output> outputs;
  /// Whether all steps are repeatable.
  bool is_repeatable = true;
  /// Warnings about transforms that will probably not do what is meant.
  std::vector<std::string> warnings;

 private:
  void add(const Transforms::Entry& entry, const Schema& schema);
  void add_views(const std::vector<Steps>& views, const Steps& after);
  std::vector<std::size_t> followers_of(const std::vector<std::size_t>& fields, const Schema& schema) const;
  void follow(const Run& run);
  void check_annotations_follow(const Schema& schema, const Transforms& transforms) const;

  /// For each field of the schema: its own slot, or those of its views.
  std::vector<std::vector<std::size_t>> slots_of_;
};

}  // namespace dlfeed::detail
