#include "formats/detection/masks.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"

namespace dlfeed::formats::detection {
namespace {

constexpr int kGridSteps = 5;
constexpr double kFarthestVertex = 1e6;

struct GridPoint {
  std::int64_t x;
  std::int64_t y;
};

/// A half is added and the rest cut off, also below zero, because pycocotools rounds so.
std::int64_t rounded(double number) { return static_cast<std::int64_t>(std::trunc(number + 0.5)); }

/// An edge as a chain of grid points, one for each step along its longer axis.
class Edge {
 public:
  Edge(GridPoint one, GridPoint other) : is_steep_(std::abs(other.y - one.y) > std::abs(other.x - one.x)) {
    if (is_steep_) {
      one = {one.y, one.x};
      other = {other.y, other.x};
    }
    if (one.x > other.x) std::swap(one, other);
    start_ = one;
    steps_ = other.x - one.x;
    slope_ = steps_ == 0 ? 0 : static_cast<double>(other.y - one.y) / static_cast<double>(steps_);
  }

  std::int64_t steps() const { return steps_; }

  GridPoint operator[](std::int64_t step) const {
    const std::int64_t across = rounded(static_cast<double>(start_.y) + slope_ * static_cast<double>(step));
    return is_steep_ ? GridPoint{across, start_.x + step} : GridPoint{start_.x + step, across};
  }

 private:
  bool is_steep_;
  /// Its x is on the longer axis.
  GridPoint start_{};
  std::int64_t steps_ = 0;
  double slope_ = 0;
};

}  // namespace

std::int32_t on_outline_grid(double coordinate) {
  if (!(std::abs(coordinate) <= kFarthestVertex)) fail<SampleError>("A polygon has a vertex at {}.", coordinate);
  return static_cast<std::int32_t>(rounded(kGridSteps * coordinate));
}

// Each character has five bits of a signed number, lowest first, and a sixth that says that more follow. From the
// fourth run on, the number is the difference from the run before the last.
std::vector<std::int32_t> run_lengths_in(std::string_view text) {
  std::vector<std::int32_t> lengths;
  std::int64_t number = 0;
  int bits = 0;
  for (const char letter : text) {
    const int code = letter - '0';
    if (code < 0 || code >= 64 || bits > 30) fail<SampleError>("A mask's run lengths are corrupt.");
    number += std::int64_t{code % 32} << bits;
    bits += 5;
    if (code >= 32) continue;
    if (code >= 16) number -= std::int64_t{1} << bits;
    if (lengths.size() >= 3) number += lengths[lengths.size() - 2];
    if (number < 0 || number > INT32_MAX) fail<SampleError>("A mask's run lengths are corrupt.");
    lengths.push_back(static_cast<std::int32_t>(number));
    number = bits = 0;
  }
  if (bits != 0) fail<SampleError>("A mask's run lengths are truncated.");
  return lengths;
}

// Wherever the outline crosses the middle of a column, the pixels from there on change between outside and inside.
void MaskCanvas::draw_polygon(std::span<const std::int32_t> outline) const {
  std::vector<std::int64_t> crossings;
  const auto note_step = [&](GridPoint from, GridPoint to) {
    const std::int64_t left = std::min(from.x, to.x);
    const std::int64_t column = left / kGridSteps;
    if (from.x == to.x || left % kGridSteps != kGridSteps / 2 || column >= size_.width) return;
    const double row = (static_cast<double>(std::min(from.y, to.y)) + 0.5) / kGridSteps - 0.5;
    crossings.push_back(column * size_.height +
                        static_cast<std::int64_t>(std::ceil(std::clamp<double>(row, 0, size_.height))));
  };
  const std::size_t vertices = outline.size() / 2;
  const auto vertex = [&](std::size_t i) { return GridPoint{outline[2 * i], outline[2 * i + 1]}; };
  for (std::size_t i = 0; i < vertices; ++i) {
    const Edge edge(vertex(i), vertex((i + 1) % vertices));
    for (std::int64_t step = 0; step < edge.steps(); ++step) note_step(edge[step], edge[step + 1]);
  }
  std::ranges::sort(crossings);
  crossings.push_back(std::ssize(pixels_));
  for (std::size_t i = 0; i + 1 < crossings.size(); i += 2) fill(crossings[i], crossings[i + 1]);
}

void MaskCanvas::draw_runs(std::span<const std::int32_t> lengths) const {
  std::int64_t begin = 0;
  for (std::size_t run = 0; run < lengths.size(); begin += lengths[run++]) {
    if (lengths[run] < 0 || lengths[run] > std::ssize(pixels_) - begin)
      fail<SampleError>("A mask's run lengths do not fit its {}x{} pixels.", size_.width, size_.height);
    if (run % 2 == 1) fill(begin, begin + lengths[run]);
  }
}

void MaskCanvas::fill(std::int64_t begin, std::int64_t end) const {
  for (std::int64_t column = begin / size_.height; begin < end; ++column) {
    const std::int64_t top = column * size_.height;
    for (const std::int64_t stop = std::min(end, top + size_.height); begin < stop; ++begin)
      pixels_[(begin - top) * size_.width + column] = 1;
  }
}

}  // namespace dlfeed::formats::detection
