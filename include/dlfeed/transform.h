#pragma once

#include <any>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "dlfeed/opaque.h"
#include "dlfeed/random.h"
#include "dlfeed/roles.h"
#include "dlfeed/sample.h"
#include "dlfeed/scratch.h"
#include "dlfeed/value.h"

#pragma GCC visibility push(default)

namespace dlfeed {

class Step;
using Steps = std::vector<Step>;

namespace detail {
class Patch;

/// What a loader must know of a step to arrange its work.
struct StepStructure {
  /// For a step that only runs others in turn: those.
  const Steps* sequence = nullptr;
  /// For a step that makes several outputs of a field: the steps of each.
  const std::vector<Steps>* views = nullptr;
  /// False if it only records which part of an image will be needed, so that views can share one decoding.
  bool needs_pixels = true;
  /// Whether it is given a window's frames one by one, as if they were the fields of a joint key. Such a step gets
  /// the key's boxes and the like only as `TransformContext::annotations`.
  bool takes_frames = false;
  /// For a step that only cuts out a box, which the loader may then read in place of the whole array.
  const Patch* patch = nullptr;
};
}  // namespace detail

/// The fields of one sample that go through the steps together: one, or those of a joint key, in its order.
struct TransformContext {
  std::size_t fields() const { return plans.size(); }
  /// What the steps so far have made. An image is decoded by now, so this is never of kind `kImage`.
  const Value& value(std::size_t field = 0) const;
  /// The bytes must outlive the sample: take them from `scratch`.
  void set(const Value& value, std::size_t field = 0) const;
  Role role(std::size_t field) const;
  bool is_mask(std::size_t field) const { return role(field) == Role::kMask; }

  /// A step that draws only from this gives the same batches for any number of workers.
  Rng& rng;
  Scratch& scratch;
  /// Where dlfeed's own steps note their work, so that it can be done in one pass.
  std::span<detail::Plan* const> plans;
  /// The sample's index in the dataset.
  std::uint64_t index = 0;
  /// The batch that MixUp or CutMix works on. Null for the transforms of a sample.
  const detail::Mixture* mixture = nullptr;
  /// Set for a sample that the loader is timing.
  detail::Stopwatch* stopwatch = nullptr;
  /// Null unless the key has an image together with boxes, keypoints or fields that have a row for each box.
  const detail::Annotations* annotations = nullptr;
};

/// A transform, also called a step. All workers call the same object, at the same time.
class Transform {
 public:
  virtual ~Transform() = default;
  virtual void apply(TransformContext& context) const = 0;

  /// Whether `apply` has no side effect, and depends on nothing but its context. If all steps and the dataset are
  /// repeatable, a loader may start on the next epoch before it is asked to.
  virtual bool is_repeatable() const { return false; }

  // dlfeed's own steps override the rest. By default a loader assumes that a step needs its pixels and may give any
  // type.

  virtual void infer_types(detail::TypeChecker& checker) const;
  virtual detail::StepStructure structure() const { return {}; }
};

/// Holds a Transform, or a function with the signature of `apply`, so that a braced list can mix them.
class Step {
 public:
  Step(std::shared_ptr<const Transform> transform);

  template <std::derived_from<Transform> T>
  Step(T transform) : transform_(std::make_shared<const T>(std::move(transform))) {}

  template <std::invocable<TransformContext&> F>
  Step(F function) : transform_(wrap(std::move(function))) {}

  const Transform& transform() const { return *transform_; }

 private:
  static std::shared_ptr<const Transform> wrap(std::function<void(TransformContext&)> function);

  std::shared_ptr<const Transform> transform_;
};

/// The name of one field, or of several that get the same draws: `{"image", "mask"}`.
struct FieldNames {
  FieldNames(const char* name) : names{name} {}
  FieldNames(std::string name) : names{std::move(name)} {}
  FieldNames(std::initializer_list<std::string> joint) : names(joint) {}
  FieldNames(std::vector<std::string> joint) : names(std::move(joint)) {}

  friend bool operator==(const FieldNames&, const FieldNames&) = default;

  std::vector<std::string> names;
};

/// The steps of each field. A field may stand in several keys, whose steps run in the order given.
class Transforms {
 public:
  struct Entry {
    FieldNames key;
    Steps steps;
  };

  Transforms() = default;
  Transforms(std::initializer_list<Entry> entries) : entries_(entries) {}

  /// Adds the key, at the end, if it is new.
  Steps& operator[](const FieldNames& key);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

struct MapContext {
  /// All fields, after their steps. Change it in place.
  Sample& sample;
  Rng& rng;
  Scratch& scratch;
  /// The sample's index in the dataset.
  std::uint64_t index = 0;
  /// False for a filler: a repeated sample that pads a batch or replaces a bad one.
  bool is_valid = true;
  /// A result of any type, for `collate`. It must own its memory.
  std::any object{};
  /// Set for a sample that the loader is timing.
  detail::Stopwatch* stopwatch = nullptr;
};

/// A function of a whole sample. All workers call it at the same time.
using Map = std::function<void(MapContext&)>;

struct CollateContext {
  /// What the map has left for each row.
  std::span<std::any> objects;
  Rng& rng;
};

/// The worker that finishes a batch calls it, so several calls may run at the same time.
using Collate = std::function<std::any(CollateContext&)>;

}  // namespace dlfeed

#pragma GCC visibility pop
