#include "dataset/packing.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "core/bytes.h"

namespace dlfeed {
namespace {

using Counts = std::vector<std::uint64_t>;

/// Calls `visit` with each document and its length. Lengths are fetched many at a time, so that under a shuffle the
/// waits for memory overlap.
template <typename Visit>
void for_each_document(const Counts& lengths, const Order& order, const Visit& visit) {
  std::array<std::uint64_t, 256> documents{};
  std::array<std::uint64_t, 256> their_lengths{};
  for (std::uint64_t place = 0; place < lengths.size(); place += documents.size()) {
    const std::size_t count = order.read(place, documents);
    for (std::size_t i = 0; i < count; ++i) their_lengths[i] = lengths[documents[i]];
    for (std::size_t i = 0; i < count; ++i) visit(documents[i], their_lengths[i]);
  }
}

class EndToEnd final : public Packing {
 public:
  EndToEnd(const Counts& lengths, std::shared_ptr<const Order> order, std::uint64_t row_length)
      : order_(std::move(order)), row_length_(row_length) {
    starts_.reserve(lengths.size() + 1);
    for_each_document(lengths, *order_, [&](std::uint64_t /*document*/, std::uint64_t length) {
      starts_.push_back(starts_.back() + length);
    });
  }

  std::uint64_t rows() const override { return divide_up(starts_.back(), row_length_); }

  void for_each_piece(std::uint64_t row, const std::function<void(const Piece&)>& visit) const override {
    std::uint64_t token = row * row_length_;
    const std::uint64_t end = std::min(token + row_length_, starts_.back());
    for (auto next = std::ranges::upper_bound(starts_, token); token < end; ++next) {
      const std::uint64_t length = std::min(*next, end) - token;
      if (length != 0) visit({order_->index(next - 1 - starts_.begin()), *next - next[-1], token - next[-1], length});
      token += length;
    }
  }

 private:
  std::shared_ptr<const Order> order_;
  std::uint64_t row_length_;
  /// The tokens before each document, in order, and then the number of all.
  Counts starts_ = {0};
};

/// The rows that are being filled, by the room that they have left.
class OpenRows {
 public:
  explicit OpenRows(std::uint64_t row_length) : row_length_(row_length) {}

  std::uint64_t count() const { return count_; }

  /// Puts a piece in the fullest row that has room for it, or in a new one, and returns that row.
  std::uint64_t place(std::uint64_t length) {
    const auto best = by_room_.lower_bound(length);
    const bool is_new = best == by_room_.end();
    const std::uint64_t row = is_new ? count_++ : best->second.back();
    const std::uint64_t room = (is_new ? row_length_ : best->first) - length;
    if (!is_new) best->second.pop_back();
    if (!is_new && best->second.empty()) by_room_.erase(best);
    if (room != 0) by_room_[room].push_back(row);
    return row;
  }

 private:
  std::uint64_t row_length_;
  std::map<std::uint64_t, Counts> by_room_;
  std::uint64_t count_ = 0;
};

class BestFit final : public Packing {
 public:
  BestFit(Counts lengths, const Order& order, std::uint64_t row_length)
      : lengths_(std::move(lengths)), row_length_(row_length) {
    // The documents by the length of the piece that is left to fit.
    std::vector<Counts> by_rest(std::min(row_length, std::ranges::max(lengths_) + 1));
    for_each_document(lengths_, order, [&](std::uint64_t document, std::uint64_t length) {
      if (length >= row_length) {
        long_documents_.push_back(document);
        full_rows_before_.push_back(full_rows_before_.back() + length / row_length);
      }
      if (length % row_length != 0) by_rest[length % row_length].push_back(document);
    });
    fit(by_rest);
  }

  std::uint64_t rows() const override { return full_rows_before_.back() + row_starts_.size() - 1; }

  void for_each_piece(std::uint64_t row, const std::function<void(const Piece&)>& visit) const override {
    if (row < full_rows_before_.back()) {
      const auto before = std::ranges::upper_bound(full_rows_before_, row) - 1;
      const std::uint64_t document = long_documents_[before - full_rows_before_.begin()];
      return visit({document, lengths_[document], (row - *before) * row_length_, row_length_});
    }
    row -= full_rows_before_.back();
    for (std::uint64_t i = row_starts_[row]; i < row_starts_[row + 1]; ++i) {
      const std::uint64_t length = lengths_[fitted_[i]];
      visit({fitted_[i], length, length - length % row_length_, length % row_length_});
    }
  }

 private:
  void fit(const std::vector<Counts>& by_rest) {
    OpenRows open_rows(row_length_);
    Counts row_of_piece;
    row_of_piece.reserve(lengths_.size());
    for (std::uint64_t rest = by_rest.size(); rest-- > 1;) {
      for (std::size_t i = 0; i < by_rest[rest].size(); ++i) row_of_piece.push_back(open_rows.place(rest));
    }
    // A counting sort by row. It goes from the last piece to the first, so each row's end becomes its start.
    row_starts_.resize(open_rows.count() + 1);
    for (const std::uint64_t row : row_of_piece) ++row_starts_[row];
    std::partial_sum(row_starts_.begin(), row_starts_.end(), row_starts_.begin());
    fitted_.resize(row_of_piece.size());
    auto row = row_of_piece.rbegin();
    for (const Counts& documents : by_rest) {
      for (auto document = documents.rbegin(); document != documents.rend(); ++document)
        fitted_[--row_starts_[*row++]] = *document;
    }
  }

  Counts lengths_;
  std::uint64_t row_length_;
  /// The first rows are each filled by one of these. The second has the rows before each, and then the number of all.
  Counts long_documents_;
  Counts full_rows_before_ = {0};
  /// The documents of the other rows, and where each row starts among them, with their number at the end.
  Counts fitted_;
  Counts row_starts_;
};

}  // namespace

std::unique_ptr<Packing> pack_end_to_end(const Counts& lengths, std::shared_ptr<const Order> order,
                                         std::uint64_t row_length) {
  return std::make_unique<EndToEnd>(lengths, std::move(order), row_length);
}

std::unique_ptr<Packing> pack_by_best_fit(Counts lengths, const Order& order, std::uint64_t row_length) {
  return std::make_unique<BestFit>(std::move(lengths), order, row_length);
}

}  // namespace dlfeed
