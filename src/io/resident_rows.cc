#include "io/resident_rows.h"

#include <bit>
#include <memory>

#include "core/memory_share.h"

namespace dlfeed::io {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
constexpr std::uint64_t kLeastRoom = std::uint64_t{256} << 20;

std::uint64_t most_bytes_kept() { return std::max(kLeastRoom, room_for_tables()); }

std::atomic<std::size_t> bytes_kept = 0;

}  // namespace

bool ResidentRows::is_worth_keeping(std::uint64_t rows, std::uint64_t row_bytes) {
  // Wider rows would soon take all the room, for little gain unless all of them fit.
  return row_bytes != 0 && (row_bytes <= 64 || (row_bytes <= 512 && rows <= kLeastRoom / row_bytes));
}

ResidentRows::ResidentRows(std::uint64_t rows, std::size_t row_bytes)
    : rows_(is_worth_keeping(rows, row_bytes) ? rows : 0),
      row_bytes_(row_bytes),
      piece_shift_(
          static_cast<unsigned>(std::countr_zero(std::bit_ceil(kPieceBytes / std::max<std::size_t>(row_bytes, 1))))),
      pieces_(std::min(divide_up(rows_, std::uint64_t{1} << piece_shift_), most_bytes_kept() / kPieceBytes)) {}

ResidentRows::~ResidentRows() {
  for (std::size_t number = 0; number < pieces_.size(); ++number) {
    const std::byte* const piece = pieces_[number];
    if (piece == nullptr || piece == &kCorrupt) continue;
    bytes_kept -= bytes_of_piece(number);
    delete[] piece;
  }
}

bool ResidentRows::has_room() { return bytes_kept.load(std::memory_order_relaxed) < most_bytes_kept(); }

const std::byte* ResidentRows::keep(std::uint64_t number, Piece piece, const IoContext& io) const {
  check_files(io);
  const std::byte* earlier = nullptr;
  if (!pieces_[number].compare_exchange_strong(earlier, piece ? piece.get() : &kCorrupt)) return earlier;
  if (!piece) return &kCorrupt;
  bytes_kept += bytes_of_piece(number);
  return piece.release();
}

}  // namespace dlfeed::io
