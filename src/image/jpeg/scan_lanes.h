#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "dlfeed/scratch.h"
#include "image/jpeg/kernels.h"
#include "image/jpeg/scan_step.h"

namespace dlfeed::image::jpeg {

/// In the end of a block, this says that it had a bad code, or did not stop at its last position.
inline constexpr std::uint32_t kBadBlock = 1U << 31;
inline std::size_t bit_of(std::uint32_t end) { return end & ~kBadBlock; }

/// Lanes that pass over the unstuffed stream, and note where each block ends. Each starts as if at an MCU. It is large,
/// and lives in scratch memory.
class ScanLanes {
 public:
  static constexpr std::size_t kLanes = 5;

  /// `stream` has ScanStep::kMostBytesInStretch to spare. A lane stops when it has noted `most_blocks`.
  static ScanLanes& make(const Header& header, const Codes& codes, const std::uint8_t* stream, std::size_t most_blocks,
                         const Kernels& kernels, Scratch& scratch);

  /// How far the lanes can get from where they `begin`.
  static constexpr std::size_t kRangeBits = (std::size_t{1} << kPlaceBits) - 8 * ScanStep::kMostBytesInStretch - 8;

  void begin(std::size_t bit) { first_byte_ = bit / 8; }
  /// Forgets what the lane has noted. Its first stretch is cut short so that a stretch ends after `blocks`, which are
  /// whole MCUs.
  void place(std::size_t lane, std::size_t bit, std::size_t blocks = 0);
  /// Lets the lane do stretches until it has passed `bit`, which must lie in the stream and in range. False if it
  /// cannot do any.
  bool aim(std::size_t lane, std::size_t bit);
  /// Runs all lanes that have an aim.
  void run();

  /// Where the lane was placed, and then the end of each block of whole MCUs, in bits.
  std::span<const std::uint32_t> ends(std::size_t lane) const { return {lanes_[lane].ends, lanes_[lane].blocks + 1}; }

 private:
  struct Lane {
    /// Its place counts from `first_byte_`.
    std::uint32_t state;
    /// The state is stored at its block's slot after each step, so the last one there is the block's end.
    std::array<std::uint32_t, ScanStep::kLaneBlocks> slots;
    std::uint32_t* ends;
    std::size_t blocks;
    /// The blocks that its stretch leaves out at the start.
    std::size_t skipped;
    std::size_t aim;
    bool is_running;
  };

  bool can_go_on(const Lane& lane) const;
  void run_to_end_of_stretch();
  std::uint32_t take_missing_step(Lane& lane, std::uint32_t state) const;
  void report(Lane& lane) const;

  Tables<ScanStep> tables_;
  std::array<Lane, kLanes> lanes_;
  const std::uint8_t* stream_;
  std::size_t first_byte_;
  std::size_t most_blocks_;
  const Kernels* kernels_;
};

}  // namespace dlfeed::image::jpeg
