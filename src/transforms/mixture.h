#pragma once

#include <cstddef>
#include <string_view>

#include "transforms/form.h"

namespace dlfeed::detail {

/// The fields of a finished batch that its steps mix, in place.
struct Mixture {
  struct Stack {
    std::string_view name;
    /// The form of one row.
    Form form;
    std::byte* data;
    /// Only these bytes of each row are mixed, so that several workers can share a batch. They split no element.
    std::size_t begin;
    std::size_t end;
  };

  std::size_t rows;
  Stack images;
  /// The labels, as float32, with a probability for each class.
  Stack labels;
};

}  // namespace dlfeed::detail
