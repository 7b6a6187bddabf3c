#pragma once

#include <dlfeed/dlfeed.h>

#include <algorithm>

/// A transform of your own: it makes a float32 field louder or quieter by a random factor.
class RandomGain : public dlfeed::Transform {
 public:
  explicit RandomGain(double most) : most_(most) {}

  void apply(dlfeed::TransformContext& context) const override {
    // Draws from `context.rng` do not depend on the number of workers.
    const auto gain = static_cast<float>(context.rng.uniform(1 / most_, most_));
    const std::span<const float> before = context.value().as<float>();
    const std::span<float> after = context.scratch.allocate<float>(before.size());
    std::ranges::transform(before, after.begin(), [gain](float value) { return gain * value; });
    context.set(dlfeed::Value::array(after, context.value().shape()));
  }

  bool is_repeatable() const override { return true; }

 private:
  double most_;
};
