#include "transforms/draws.h"

#include <cmath>

namespace dlfeed::transforms {
namespace {

/// The logarithm of a draw from Gamma(alpha), which for a small alpha is too close to 0 for a double. It is Marsaglia
/// and Tsang's method, on alpha + 1.
double draw_log_gamma(double alpha, Rng& rng) {
  const double shape = alpha + 2.0 / 3;
  while (true) {
    const double normal = draw_normal(rng);
    const double root = 1 + normal / std::sqrt(9 * shape);
    if (root <= 0) continue;
    const double cube = root * root * root;
    if (std::log(1 - rng.uniform()) <= normal * normal / 2 + shape * (1 - cube + std::log(cube))) {
      return std::log(shape * cube) + std::log(1 - rng.uniform()) / alpha;
    }
  }
}

}  // namespace

double draw_ratio(const Range& range, Rng& rng) {
  return std::exp(rng.uniform(std::log(range[0]), std::log(range[1])));
}

// Kinderman and Monahan's ratio of uniforms. Two bounds on the logarithm spare it for most draws.
double draw_normal(Rng& rng) {
  while (true) {
    const double u = 1 - rng.uniform();
    const double x = 1.7155277699214135 * (rng.uniform() - 0.5) / u;  // The root of 8 / e.
    const double quarter_square = x * x / 4;
    if (quarter_square <= 1 - u || (quarter_square < 1 / u - 1 && quarter_square <= -std::log(u))) return x;
  }
}

double draw_beta(double alpha, Rng& rng) {
  const double own = draw_log_gamma(alpha, rng);
  return 1 / (1 + std::exp(draw_log_gamma(alpha, rng) - own));
}

}  // namespace dlfeed::transforms
