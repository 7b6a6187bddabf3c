#pragma once

#include <dlfeed/dlfeed.h>

#include <algorithm>

/// A sampler of your own: a curriculum, which takes `step` more of the samples in each epoch.
class Curriculum : public dlfeed::Sampler {
 public:
  Curriculum(std::uint64_t samples, std::uint64_t step) : samples_(samples), step_(step) {}

  std::unique_ptr<dlfeed::Order> order(const dlfeed::OrderContext& context) const override {
    return std::make_unique<FirstSamples>(std::min((context.epoch + 1) * step_, samples_));
  }

 private:
  struct FirstSamples : dlfeed::Order {
    explicit FirstSamples(std::uint64_t samples) : count(samples) {}
    std::uint64_t size() const override { return count; }
    std::uint64_t index(std::uint64_t place) const override { return place; }

    std::uint64_t count;
  };

  std::uint64_t samples_;
  std::uint64_t step_;
};
