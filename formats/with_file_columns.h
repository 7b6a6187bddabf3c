#pragma once

#include "formats/file_column.h"

namespace dlfeed::formats {

/// Gives a reader the boxes and shapes of those of its fields that list `.npy` files.
template <typename Base>
class WithFileColumns : public Base {
 public:
  using Base::Base;

  FieldOrigin origin_of_field(std::size_t field, std::uint64_t index, std::uint64_t /*samples*/) const override {
    return {this, field, index, 1};
  }
  FieldTraits traits_of(std::size_t field) const final {
    return {files_of(field) != nullptr && files_of(field)->has_boxes()};
  }

  std::optional<Shape> shape_of(std::size_t field, ReadContext& context) const final {
    return files_of(field) != nullptr ? files_of(field)->shape_of(context) : std::nullopt;
  }
  void read_box(std::size_t field, const Box& box, std::span<std::byte> into, ReadContext& context) const final {
    files_of(field)->read_box(box, into, context);
  }
  void locate_box(std::size_t field, const Box& box, ReadContext& context, ReadRequests& /*requests*/) const final {
    files_of(field)->locate_box(box, context);
  }

 private:
  /// Null for a field that lists no files.
  virtual const FileColumn* files_of(std::size_t field) const = 0;
};

}  // namespace dlfeed::formats
