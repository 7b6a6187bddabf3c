#pragma once

#include <flatbuffers/flatbuffers.h>

#include <optional>
#include <vector>

#include "core/bytes.h"
#include "core/fail.h"

namespace dlfeed::tables {

/// A table of a FlatBuffer, whose fields are known by their places in the schema. Each is verified as it is read, and
/// corruption is a SampleError. A table that is absent has the default of every field.
class FlatTable {
 public:
  /// The root of `buffer`, which is aligned to 8 bytes and is what `verifier` was made for.
  static FlatTable root(Bytes buffer, flatbuffers::Verifier& verifier) {
    const auto* const start = reinterpret_cast<const std::uint8_t*>(buffer.data());
    const std::size_t offset = verifier.VerifyOffset(start, 0);
    require(offset != 0);
    return {reinterpret_cast<const flatbuffers::Table*>(start + offset), verifier};
  }

  explicit operator bool() const { return table_ != nullptr; }

  template <typename Number>
  Number number(int field, Number fallback = 0) const {
    if (table_ == nullptr) return fallback;
    require(table_->VerifyField<Number>(*verifier_, slot(field), sizeof(Number)));
    return table_->GetField<Number>(slot(field), fallback);
  }

  FlatTable table(int field) const { return {pointer<flatbuffers::Table>(field), *verifier_}; }

  std::string_view text(int field) const { return text_of(structs(field, 1)); }

  /// The bytes of a vector of structs or numbers, each of that size.
  Bytes structs(int field, std::size_t size) const {
    const auto* const vector = pointer<flatbuffers::Vector<std::uint8_t>>(field);
    if (vector == nullptr) return {};
    require(verifier_->VerifyVectorOrString(reinterpret_cast<const std::uint8_t*>(vector), size));
    return std::as_bytes(std::span(vector->Data(), vector->size() * size));
  }

  std::vector<FlatTable> tables(int field) const {
    const Bytes offsets = structs(field, sizeof(flatbuffers::uoffset_t));
    std::vector<FlatTable> all;
    for (std::size_t at = 0; at < offsets.size(); at += sizeof(flatbuffers::uoffset_t)) {
      const auto* const entry = reinterpret_cast<const std::uint8_t*>(&offsets[at]);
      const std::size_t offset = verifier_->VerifyOffset(entry, 0);
      require(offset != 0);
      all.push_back({reinterpret_cast<const flatbuffers::Table*>(entry + offset), *verifier_});
    }
    return all;
  }

 private:
  FlatTable(const flatbuffers::Table* table, flatbuffers::Verifier& verifier) : table_(table), verifier_(&verifier) {
    require(table == nullptr || (table->VerifyTableStart(verifier) && verifier.EndTable()));
  }

  static void require(bool is_sound) {
    if (!is_sound) fail<SampleError>("Its Arrow metadata is corrupt.");
  }

  static flatbuffers::voffset_t slot(int field) {
    return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(field));
  }

  template <typename Target>
  const Target* pointer(int field) const {
    if (table_ == nullptr) return nullptr;
    require(table_->VerifyOffset(*verifier_, slot(field)));
    return table_->GetPointer<const Target*>(slot(field));
  }

  const flatbuffers::Table* table_;
  flatbuffers::Verifier* verifier_;
};

}  // namespace dlfeed::tables
