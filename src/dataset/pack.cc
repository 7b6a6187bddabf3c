#include <algorithm>
#include <array>
#include <numeric>

#include "core/cast.h"
#include "core/checksum.h"
#include "core/fail.h"
#include "core/fields.h"
#include "dataset/field_reading.h"
#include "dataset/packing.h"
#include "dataset/reading.h"
#include "dataset/view.h"
#include "dlfeed/sequences.h"
#include "samplers/permutation.h"

namespace dlfeed {
namespace {

/// The bytes of one element of the field.
std::vector<std::byte> token_of(std::string_view what, std::int64_t number, const Field& field) {
  std::vector<std::byte> token(size_of(field.dtype));
  cast_elements(&number, DType::kInt64, token.data(), field.dtype, 1);
  if (cast_wraps(std::as_bytes(std::span(&number, 1)), DType::kInt64, field.dtype))
    fail<ArgumentError>("The {} is {}, which '{}' cannot hold: it is {}.", what, number, field.name,
                        name_of(field.dtype));
  return token;
}

class Packed final : public Regrouping {
 public:
  Packed(DatasetPtr whole, std::size_t field, std::uint64_t length, const PackOptions& options)
      : Regrouping(std::move(whole)), field_(field), length_(static_cast<std::int64_t>(length)) {
    const Field& documents = whole_->schema().fields[field];
    schema_.fields = {{documents.name, Kind::kArray, documents.dtype, {length_}},
                      {documents.name + "_segments", Kind::kArray, DType::kInt32, {length_}},
                      {documents.name + "_positions", Kind::kArray, DType::kInt32, {length_}}};
    padding_ = token_of("pad_value", options.pad_value, documents);
    if (options.separator) separator_ = token_of("separator", *options.separator, documents);

    std::vector<std::uint64_t> lengths = whole_->lengths(documents.name, options.while_working);
    for (std::uint64_t& each : lengths) each += separator_.empty() ? 0U : 1U;
    if (std::ranges::count(lengths, 0) == std::ssize(lengths))
      fail<ArgumentError>("There is nothing to pack: '{}' has no tokens.", documents.name);
    const std::array<std::uint64_t, 4> settings = {length, options.split, options.seed.has_value(),
                                                   options.seed.value_or(0)};
    layout_ = checksum(std::as_bytes(std::span(lengths)), checksum(std::as_bytes(std::span(settings))));
    std::shared_ptr<const Order> order = std::make_shared<samplers::Identity>(lengths.size());
    if (options.seed) order = std::make_shared<samplers::Permutation>(lengths.size(), Rng{*options.seed});
    packing_ =
        options.split ? pack_end_to_end(lengths, order, length) : pack_by_best_fit(std::move(lengths), *order, length);
    keeps_order_ = options.split && !options.seed;
  }

  std::uint64_t size() const override { return packing_->rows(); }
  std::uint64_t fingerprint() const override { return chain_checksum(whole_->fingerprint(), layout_); }
  std::string describe(std::uint64_t index) const override {
    return fmt::format("Row {} of the packed '{}'", index, schema_.fields[kTokens].name);
  }

  Blocks blocks() const override {
    if (!keeps_order_) return {};
    const Blocks of_documents = whole_->blocks();
    return {divide_up(of_documents.samples, divide_up(whole_->size(), size())), of_documents.most_at_once};
  }

  void read(ReadContext& context) const override {
    std::array<std::span<std::byte>, kFields> rooms;
    for (const std::size_t field : context.wanted) {
      const Field& type = schema_.fields[field];
      rooms[field] = context.room_for(field, length_ * size_of(type.dtype));
      context.values[field] = Value::array(type.dtype, type.shape, rooms[field]);
    }
    auto* const segments = reinterpret_cast<std::int32_t*>(rooms[kSegments].data());
    auto* const positions = reinterpret_cast<std::int32_t*>(rooms[kPositions].data());
    const std::size_t width = padding_.size();
    std::size_t filled = 0;
    std::int32_t segment = 0;
    packing_->for_each_piece(context.index, [&](const Packing::Piece& piece) {
      if (!rooms[kTokens].empty())
        read_piece(piece, rooms[kTokens].subspan(filled * width, piece.length * width), context);
      if (segments != nullptr) std::fill_n(segments + filled, piece.length, ++segment);
      if (positions != nullptr) std::iota(positions + filled, positions + filled + piece.length, 0);
      filled += piece.length;
    });
    for (std::size_t at = filled * width; at < rooms[kTokens].size(); at += width)
      copy_bytes(padding_, &rooms[kTokens][at]);
    for (std::int32_t* const numbers : {segments, positions}) {
      if (numbers != nullptr) std::fill(numbers + filled, numbers + length_, 0);
    }
  }

  void locate(ReadContext& context, ReadRequests& requests) const override {
    if (std::ranges::count(context.wanted, kTokens) == 0) return;
    packing_->for_each_piece(context.index, [&](const Packing::Piece& piece) {
      locate_box_of(*whole_, field_, box_of(piece), context, requests);
    });
  }

 private:
  static constexpr std::size_t kTokens = 0;
  static constexpr std::size_t kSegments = 1;
  static constexpr std::size_t kPositions = 2;
  static constexpr std::size_t kFields = 3;

  Origin origin_of(std::uint64_t index) const override {
    std::optional<std::uint64_t> first;
    packing_->for_each_piece(index, [&](const Packing::Piece& piece) { first = first.value_or(piece.document); });
    return {*whole_, first.value()};
  }

  /// Without the separator, which is not stored.
  Box box_of(const Packing::Piece& piece) const {
    const bool has_separator = !separator_.empty() && piece.start + piece.length == piece.of_length;
    return {{static_cast<std::int64_t>(piece.document), static_cast<std::int64_t>(piece.start)},
            {1, static_cast<std::int64_t>(piece.length) - (has_separator ? 1 : 0)}};
  }

  void read_piece(const Packing::Piece& piece, std::span<std::byte> into, ReadContext& context) const try {
    const Box box = box_of(piece);
    const std::size_t stored = box.size[1] * padding_.size();
    read_box_of(*whole_, field_, box, into.first(stored), context);
    if (stored < into.size()) copy_bytes(separator_, &into[stored]);
  } catch (const SampleError&) {
    std::rethrow_exception(with_sample_context(*whole_, piece.document));
  }

  /// In the whole's schema.
  std::size_t field_;
  std::int64_t length_;
  /// One element each. The second is empty if there is no separator.
  std::vector<std::byte> padding_;
  std::vector<std::byte> separator_;
  std::unique_ptr<const Packing> packing_;
  /// A checksum of all that decides the packing.
  std::uint64_t layout_ = 0;
  bool keeps_order_ = false;
};

}  // namespace

DatasetPtr pack(DatasetPtr dataset, std::string_view field, std::uint64_t length, const PackOptions& options) {
  if (!dataset) fail<ArgumentError>("pack needs a dataset, but got null.");
  const std::size_t position = dataset->schema().position_of(field);
  const Field& documents = dataset->schema().fields[position];
  if (documents.kind != Kind::kArray || documents.shape.size() != 1) {
    fail<ArgumentError>(
        "pack needs a document of tokens in each sample, but '{}' is {}.{}", field, type_of(documents),
        documents.kind == Kind::kArray && documents.shape.empty() ? " For one stream of tokens, use `windows`." : "");
  }
  constexpr std::uint64_t kLongestRow = std::uint64_t{1} << 26;
  if (length == 0 || length > kLongestRow)
    fail<ArgumentError>("A packed row's length must be from 1 to 2^26, not {}.", length);
  return std::make_shared<Packed>(std::move(dataset), position, length, options);
}

}  // namespace dlfeed
