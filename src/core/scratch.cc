#include "dlfeed/scratch.h"

#include <algorithm>

#include "core/bytes.h"
#include "core/fail.h"
#include "core/pages.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) static_cast<void>(0)
#endif

namespace dlfeed {
namespace {

constexpr std::size_t kLeastBlock = std::size_t{256} << 10;

// A block up to this size is kept whatever the samples need. A larger one goes when some samples in a row use little of
// it, so that one huge image does not cost its memory, on every worker, for the rest of the run. Where sizes vary
// widely, freeing it sooner spends a fifth of the time on page faults.
constexpr std::size_t kAlwaysKept = std::size_t{4} << 20;
constexpr int kSmallSamplesBeforeFreeing = 16;

// Under AddressSanitizer a poisoned gap follows each piece, so that an overrun into the next one is seen.
#ifndef __has_feature
#define __has_feature(feature) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr std::size_t kGap = 2 * Scratch::kAlignment;
#else
constexpr std::size_t kGap = 0;
#endif

}  // namespace

void Scratch::Unmap::operator()(std::byte* memory) const {
  ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  unmap_pages(memory, bytes);
}

void Scratch::add_block(std::size_t bytes) {
  bytes = std::max({bytes, next_block_bytes_, kLeastBlock});
  blocks_.push_back(Block(map_pages(bytes), Unmap{bytes}));
  ASAN_POISON_MEMORY_REGION(blocks_.back().get(), bytes);
  used_in_last_ = 0;
  next_block_bytes_ = std::min(2 * bytes, kAlwaysKept);
}

void* Scratch::take(std::size_t count, std::size_t element_bytes) {
  std::size_t asked = 0;
  if (__builtin_mul_overflow(count, element_bytes, &asked) || asked >> 62 != 0) {
    fail("Cannot get memory for {} elements of {} bytes.", count, element_bytes);
  }
  const std::size_t bytes = round_up(asked, kAlignment) + kGap;
  if (blocks_.empty() || !fits(used_in_last_, bytes + kAlignment, blocks_.back().get_deleter().bytes)) {
    add_block(bytes + kAlignment);
  }
  std::byte* piece = blocks_.back().get() + used_in_last_;
  ASAN_UNPOISON_MEMORY_REGION(piece, asked + kAlignment);
  used_in_last_ += bytes;
  used_ += bytes;
  return piece;
}

void Scratch::reset() {
  if (blocks_.empty()) return;
  const std::size_t capacity = blocks_.back().get_deleter().bytes;
  small_samples_in_a_row_ = capacity > std::max(kAlwaysKept, 16 * used_) ? small_samples_in_a_row_ + 1 : 0;
  if (blocks_.size() > 1 || small_samples_in_a_row_ == kSmallSamplesBeforeFreeing) {
    blocks_.clear();
    next_block_bytes_ = used_ + used_ / 4;
    most_used_ = 0;
  } else {
    most_used_ = bytes_held();
    ASAN_POISON_MEMORY_REGION(blocks_.back().get(), used_in_last_);
  }
  used_in_last_ = 0;
  used_ = 0;
}

}  // namespace dlfeed
