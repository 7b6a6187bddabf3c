#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "dlfeed/schema.h"
#include "loader/column.h"
#include "transforms/program.h"

namespace dlfeed::detail {

/// One of `count` stripes that run through all rows of a batch. Mixing each once, in any order, mixes the batch.
struct Stripe {
  std::size_t number = 0;
  std::size_t count = 1;
};

/// A loader's `batch_transforms`, and the two fields that they mix.
class BatchSteps {
 public:
  /// Throws ArgumentError. What a map gives is known only when it runs.
  BatchSteps(Steps steps, const Schema& schema, const Program& program, bool has_map);

  const std::string& label() const { return label_; }

  /// Turns one sample's label into a probability for each class. Workers do this, so that the batch has memory for it.
  void soften(Plan& label, Scratch& scratch) const;

  /// Mixes one stripe of a batch whose columns are finalized.
  void run(std::span<const Column> columns, std::size_t rows, Stripe stripe, Rng& rng, Scratch& scratch) const;

 private:
  void check_fields(const Schema& schema, const Program& program) const;

  Steps steps_;
  /// The name of the first transform, for error messages.
  std::string_view name_;
  std::string image_;
  std::string label_;
  std::optional<std::int64_t> classes_;
  double smoothing_ = 0;
};

}  // namespace dlfeed::detail
