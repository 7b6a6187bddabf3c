// A short pass over all fuzz targets, the same each time, for a build without libFuzzer.
//   fuzz-seeded SEEDS [ROUNDS]
// After a crash, SEEDS/latest holds the input.

#include <algorithm>
#include <array>
#include <iostream>

#include "dlfeed/random.h"
#include "tests/fuzz/target.h"
#include "tests/support/files.h"

namespace {

namespace fs = std::filesystem;
using dlfeed::Rng;
using dlfeed::fuzz::Target;

/// Most edits keep the length, because most formats are full of offsets.
void mutate(std::string& input, const std::string& other, Rng& rng) {
  constexpr std::array<std::uint64_t, 6> kEdges = {0, 1, 0x7FFF, 0x7FFFFFFF, std::uint64_t{1} << 63, ~std::uint64_t{0}};
  if (input.empty()) return;
  std::size_t at = rng.below(input.size());
  // Zeros are mostly padding.
  for (int tries = 0; tries < 4 && input[at] == 0; ++tries) at = rng.below(input.size());
  const std::size_t length = std::min(std::size_t{1} << rng.below(4), input.size() - at);
  switch (rng.below(8)) {
    case 0:
      input.erase(at, rng.chance(0.3) ? std::string::npos : length);
      break;
    case 1:
      input.insert(at, other, rng.below(other.size()), 1 + rng.below(20));
      break;
    case 2:
      input.insert(at, std::to_string(kEdges[rng.below(kEdges.size())] >> rng.below(2)));
      break;
    case 3:
      std::memcpy(&input[at], &kEdges[rng.below(kEdges.size())], length);
      break;
    case 4:
      input[at] = static_cast<char>(rng.next());
      break;
    default:
      input[at] = static_cast<char>(input[at] ^ 1 << rng.below(8));
  }
}

bool passes(const Target& target, const fs::path& folder, std::uint64_t rounds) {
  const auto run = [&](const std::string& input) {
    write_file(folder / "latest", input);
    return target.run(dlfeed::bytes_of(input));
  };
  std::vector<std::string> seeds;
  for (fs::path path; fs::exists(path = folder / target.name / ("seed-" + std::to_string(seeds.size())));) {
    seeds.push_back(read_file(path));
    if (run(seeds.back())) continue;
    std::cout << path << " is refused, so it would not reach the parser." << std::endl;
    return false;
  }
  std::uint64_t accepted = 0;
  for (std::uint64_t round = 0; round < rounds && !seeds.empty(); ++round) {
    Rng rng{round};
    std::string input = seeds[round % seeds.size()];
    for (std::uint64_t edits = 1 + rng.below(3); edits > 0; --edits) mutate(input, seeds[rng.below(seeds.size())], rng);
    accepted += run(input) ? 1 : 0;
  }
  std::cout << target.name << ": " << accepted << " of " << rounds << " changed inputs were read whole." << std::endl;
  return accepted != 0 && accepted != rounds;
}

}  // namespace

// The same bound as kMostMemory.
extern "C" const char* __asan_default_options() { return "max_allocation_size_mb=32"; }

int main(int count, char** arguments) {
  if (count < 2) return 2;
  const std::uint64_t rounds = count > 2 ? std::stoull(arguments[2]) : 500;
  const auto fails = [&](const Target& target) { return !passes(target, arguments[1], rounds); };
  return std::ranges::count_if(dlfeed::fuzz::targets(), fails) == 0 ? 0 : 1;
}
