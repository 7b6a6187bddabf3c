#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "image/jpeg/decode_step.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/mcu_source.h"
#include "image/jpeg/seek_index.h"

namespace dlfeed::image::jpeg {

/// The unit of work of a lane: consecutive MCUs of one row, from a seek point on.
struct Piece {
  int row;
  int column;
  int end_column;
  SeekPoint start;
  /// The piece's bits end at or before this.
  std::size_t end_bit;
};

/// Turns pieces of the stream into coefficients, several pieces at once. It checks nothing, which is the scan's job,
/// but stays within its memory whatever the stream holds. It is large, and lives in scratch memory.
class EntropyDecoder {
 public:
  /// The arguments must outlive the decoder.
  static EntropyDecoder& make(const Header& header, const Codes& codes, const Kernels& kernels, Scratch& scratch);

  const Tables<DecodeStep>& tables() const { return tables_; }

  /// Allocates the lanes' buffers. No piece may span more than `bits` of the stream.
  void reserve(std::size_t bits, Scratch& scratch);
  void start(std::span<const Piece> pieces);

  /// Decodes until a lane has a stretch to give. Empty when all pieces are done. The caller must zero the coefficients
  /// before the next call.
  std::optional<Stretch> next();

  static constexpr std::size_t kLanes = 5;

 private:
  struct Lane {
    /// The next bits of `input`, from the highest down. After them comes a 1, so the zeros at the low end count the
    /// bits that have been taken.
    std::uint64_t stream;
    const std::uint8_t* input;
    std::size_t position;
    /// Where its stretch ends.
    std::size_t limit;

    /// Null while the lane is idle.
    const Piece* piece;
    int column;
    /// Where the piece ends, or before that its next restart marker comes; and the stream's first byte after that.
    int end_column;
    std::size_t after_restart;
    Predictors predictors;
    /// The unstuffed bytes up to `end_column`.
    std::uint8_t* buffer;
  };

  void take_piece(std::size_t number);
  void seek(Lane& lane, std::size_t bit, const Predictors& predictors) const;
  void go_on(std::size_t number);
  int mcus_in_stretch(const Lane& lane) const;
  template <std::size_t kLane>
  void take_step(std::uint64_t& stream, std::size_t& position);
  template <std::size_t kLane>
  void take_step_with_avx2(std::uint64_t& stream, std::size_t& position);
  void take_missing_step(std::size_t number, std::uint64_t& stream, std::size_t& position);
  template <bool kHasAvx2>
  void run_lanes();
  void sum_dc_differences(Lane& lane, const Stretch& stretch) const;

  alignas(64) std::array<std::array<std::int16_t, DecodeStep::kPositions>, kLanes> coefficients_;
  /// A step stores at its new position, and the next looks that position up in the tables. Where the two addresses have
  /// the same low bits, Zen 4 makes the load wait five cycles for the store.
  [[maybe_unused]] std::array<std::byte, 96> skew_;
  Tables<DecodeStep> tables_;
  std::array<Lane, kLanes> lanes_;
  const Header* header_;
  const Kernels* kernels_;
  const Piece* next_piece_;
  const Piece* end_piece_;
  std::size_t piece_bytes_;
  int stretch_mcus_;
  /// The lane whose stretch the caller has, or kLanes.
  std::size_t reported_;
};

}  // namespace dlfeed::image::jpeg
