#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/ranks.h"
#include "dlfeed/samplers.h"
#include "samplers/calendar.h"
#include "samplers/hand.h"

namespace dlfeed::samplers {

/// The inside of a RankSampler: deals a shuffler's orders to this rank. Safe from any thread.
class Dealer {
 public:
  /// The last call of `set_epoch`, for loaders to follow.
  struct Announcement {
    std::uint64_t count = 0;
    std::uint64_t epoch = 0;
  };

  Dealer(std::unique_ptr<const Shuffler> shuffler, const RankOptions& options);

  const Shuffler::Traits& traits() const { return shuffler_->traits(); }
  const RankOptions& options() const { return options_; }
  Ranks ranks() const;
  /// With uneven counts the ranks could disagree on when an epoch has ended.
  bool epoch_may_advance() const;

  Hand hand(const Position& start) const {
    return {layout(start.deal), traits().shuffles, start, ranks(), options_.tail};
  }

  void set_epoch(std::uint64_t epoch);
  Announcement announcement() const;

  /// For use without a loader.
  Calendar& calendar() { return calendar_; }

 private:
  std::shared_ptr<const Layout> layout(const Deal& deal) const;

  std::unique_ptr<const Shuffler> shuffler_;
  RankOptions options_;
  Calendar calendar_;

  mutable std::mutex mutex_;  // Guards the members below, and is not held while laying out or finding ranks.
  mutable std::optional<Ranks> ranks_;
  mutable Deal last_deal_;
  mutable std::shared_ptr<const Layout> last_layout_;
  Announcement announcement_;
};

/// For the constructors of the public samplers.
template <typename S, typename... Arguments>
std::shared_ptr<Dealer> make_dealer(const RankOptions& options, Arguments&&... arguments) {
  return std::make_shared<Dealer>(std::make_unique<const S>(std::forward<Arguments>(arguments)...), options);
}

}  // namespace dlfeed::samplers
