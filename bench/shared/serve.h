#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <thread>
#include <vector>

/// The contender's end of the line protocol that `serve.py` describes, for threads that do nothing but call `work`. Its
/// argument counts on from round to round.
template <typename Work>
void serve(int threads, const Work& work) {
  std::atomic<std::uint64_t> place = 0;
  const auto rate_over = [&](double seconds) {
    const std::uint64_t first = place;
    const auto start = std::chrono::steady_clock::now();
    const auto elapsed = [&] {
      return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    };
    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (int i = 0; i < threads; ++i) {
      workers.emplace_back([&] {
        while (elapsed() < seconds) work(place++);
      });
    }
    workers.clear();
    return static_cast<double>(place - first) / elapsed();
  };
  std::cout << "ready" << std::endl;
  for (double seconds = 0; std::cin >> seconds;) {
    constexpr double kWarmUp = 0.3;
    rate_over(kWarmUp);
    std::cout << rate_over(seconds) << std::endl;
  }
}
