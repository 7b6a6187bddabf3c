#pragma once

#include <dlfeed/dlfeed.h>

#include <cmath>

/// A dataset from a lambda: sine waves, each with its frequency as the label.
inline dlfeed::DatasetPtr sine_waves(std::uint64_t count) {
  return dlfeed::from_function(count, [](std::uint64_t index, dlfeed::Scratch& scratch) {
    const auto label = static_cast<std::int64_t>(index % 10);
    const std::span<float> wave = scratch.allocate<float>(256);
    for (std::size_t i = 0; i < wave.size(); ++i) wave[i] = std::sin(0.1F * static_cast<float>(label * i));
    return dlfeed::Sample{{"wave", dlfeed::Value::array(wave, {256})},
                          {"label", dlfeed::Value::scalar(label, scratch)}};
  });
}
