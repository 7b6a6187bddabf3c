#include <algorithm>

#include "core/environment.h"
#include "image/render.h"
#include "tests/image/jpeg_checks.h"
#include "tests/support/catch.h"
#include "tests/support/datasets.h"
#include "tests/support/files.h"

namespace dlfeed::image::jpeg {

extern const Kernels kEmulatedAvx512Kernels;
extern const Kernels kEmulatedNeonKernels;

namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t kPhotoStep = 25;
#else
constexpr std::size_t kPhotoStep = 1;
#endif

/// Patches that are flat, smooth or noisy, so that blocks have from two bits to the most that they can.
Pixels patchwork(Size size, int channels, Rng& rng, Scratch& scratch) {
  const Canvas canvas(size, channels == 1 ? Color::kGrey : Color::kRgb, DType::kUInt8, scratch);
  const std::size_t patch = std::size_t{8} << rng.below(7);
  const std::uint64_t key = rng.next();
  for (int y = 0; y < size.height; ++y) {
    for (std::size_t start = 0; start < canvas.row_bytes(); start += patch) {
      const std::uint64_t style = Rng{key, y / patch, start}.next();
      const std::uint64_t roughness = style % 4 == 0 ? 0 : 255 >> (style / 4 % 8);
      std::uint8_t* const row = canvas.writable_row(y);
      for (std::size_t i = start; i < std::min(start + patch, canvas.row_bytes()); ++i) {
        row[i] = static_cast<std::uint8_t>((style >> (8 + 8 * (i % channels))) + (rng.next() & roughness));
      }
    }
  }
  return canvas;
}

struct Picture {
  Size size;
  std::string file;
};

/// DC for random groups of components and then AC in random bands, each first to a random bit and then refined.
std::vector<jpeg_scan_info> random_progression(int channels, Rng& rng) {
  std::vector<jpeg_scan_info> scans;
  for (int c = 0, count = 0; c < channels; c += count) {
    count = 1 + static_cast<int>(rng.below(channels - c));
    scans.push_back({count, {c, c + 1, c + 2}, 0, 0, 0, static_cast<int>(rng.below(3))});
  }
  for (int c = 0; c < channels; ++c) {
    for (int first = 1, bands = 1; first < 64; ++bands) {
      const int last = bands == 3 || rng.chance(0.4) ? 63 : first + static_cast<int>(rng.below(64 - first));
      scans.push_back({1, {c}, std::exchange(first, last + 1), last, 0, static_cast<int>(rng.below(4))});
    }
  }
  for (std::size_t i = 0; i < scans.size(); ++i) {
    jpeg_scan_info refining = scans[i];
    refining.Ah = refining.Al--;
    if (refining.Ah > 0) scans.push_back(refining);
  }
  return scans;
}

/// Of any kind that our decoder takes.
Picture random_picture(int longest, Rng& rng, Scratch& scratch) {
  const auto side = [&](int least) { return least + static_cast<int>(rng.below(rng.chance(0.3) ? 20 : longest)); };
  JpegStyle style = {1 + static_cast<int>(rng.below(2)), 1 + static_cast<int>(rng.below(2))};
  style.quality = rng.chance(0.3) ? 100 - static_cast<int>(rng.below(5)) : 1 + static_cast<int>(rng.below(100));
  style.optimises_tables = rng.chance(0.5);
  style.table_seed = rng.chance(0.3) ? rng.next() : 0;
  const Size size = {side(1), side(style.across == 2 ? 5 : 1)};
  const int channels = rng.chance(0.85) ? 3 : 1;
  if (rng.chance(0.35)) {
    style.progressive = true;
    if (rng.chance(0.7)) style.scans = random_progression(channels, rng);
  } else if (rng.chance(0.5)) {
    style.restart_interval = 1 + static_cast<unsigned>(rng.below(rng.chance(0.5) ? 4 : 80));
  }
  return {size, make_jpeg(patchwork(size, channels, rng, scratch), style)};
}

void check_every_path(const Picture& picture, const Kernels& kernels, Rng& rng) {
  Scratch scratch;
  const Bytes file = bytes_of(picture.file);
  const Pixels whole = whole_by_libjpeg(file, scratch).value();
  const Survey found = survey(file, scratch);
  REQUIRE(found.is_accepted);
  const OneFileMemory memory;
  JpegStats stats;
  for (const Bytes index : {Bytes(), Bytes(), Bytes(), found.seek_index, found.seek_index}) {
    const Rect region = rng.chance(0.2) ? whole.bounds() : random_region(picture.size, rng);
    CAPTURE(kernels.name, index.size(), whole.width, whole.height, region.left, region.top, region.width,
            region.height);
    const auto ours = region_by_us(file, picture.size, region, {.stored_index = index, .memory = &memory}, kernels,
                                   rng.chance(0.5), scratch, &stats);
    REQUIRE(ours.has_value());
    REQUIRE((*ours == rows_of(whole.crop(region))));
  }
  REQUIRE(stats.scanned == 1);
  REQUIRE(stats.indexed == (found.seek_index.empty() ? 0 : 2));
  REQUIRE(stats.remembered == 4 - stats.indexed);
}

/// Most corruption goes into the header, or else into the stream.
std::string corrupt(std::string file, Rng& rng) {
  const std::size_t stream = read_header(bytes_of(file)).value().stream.size();
  for (std::uint64_t edits = 1 + rng.below(3); edits > 0; --edits) {
    char& byte = file[rng.chance(0.5) ? rng.below(file.size() - stream) : file.size() - 1 - rng.below(stream)];
    byte = static_cast<char>(rng.chance(0.5) ? byte ^ (1 << rng.below(8)) : rng.chance(0.2) ? 0xFF : rng.next());
  }
  if (rng.chance(0.1)) file.erase(rng.below(file.size()), rng.chance(0.5) ? 1 + rng.below(9) : file.size());
  return file;
}

}  // namespace

TEST_CASE("our decoder gives libjpeg's pixels on every path and instruction set") {
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    Rng rng{seed};
    Scratch scratch;
    const Picture picture = random_picture(seed % 4 == 0 ? 300 : 70, rng, scratch);
    for (const Kernels* kernels : usable_kernels()) check_every_path(picture, *kernels, rng);
    if (seed % 16 == 1) check_every_path(picture, kEmulatedAvx512Kernels, rng);
    if (seed % 16 == 2) check_every_path(picture, kEmulatedNeonKernels, rng);
  }
}

TEST_CASE("pictures of many bands and of several relays of the scan have libjpeg's pixels") {
  // The longer interval needs relays of its own, and the shorter one nearly does.
  for (JpegStyle style : std::vector<JpegStyle>{
           {1, 1}, {2, 2}, {1, 2}, {2, 2, true}, {.restart_interval = 2000}, {.restart_interval = 195}}) {
    Rng rng{7};
    Scratch scratch;
    const Size size = {331, 1403};
    style.quality = 90;
    const Picture picture = {size, make_jpeg(noise(size, 3, rng, scratch), style)};
    REQUIRE(picture.file.size() > 350'000);
    check_every_path(picture, *usable_kernels()[0], rng);
  }
}

TEST_CASE("a flat picture, in whose stream lanes never fall into step, has libjpeg's pixels") {
  for (const int across : {1, 2}) {
    Rng rng{3};
    Scratch scratch;
    const Canvas flat({1100, 1500}, Color::kRgb, DType::kUInt8, scratch);
    std::ranges::fill(flat.bytes, std::byte{90});
    for (const JpegStyle& style :
         std::vector<JpegStyle>{{across, across}, {across, across, true}, {.restart_interval = 9000}})
      check_every_path({flat.size(), make_jpeg(flat, style)}, *usable_kernels()[0], rng);
  }
}

TEST_CASE("real photos have libjpeg's pixels in random crops and at each corner") {
  const auto data = environment_variable("DLFEED_TEST_DATA");
  if (!data) return;
  std::size_t photos = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(std::filesystem::path(*data) / "imagenet")) {
    if (entry.path().extension() != ".JPEG") continue;
    CAPTURE(entry.path());
    Scratch scratch;
    const std::string file = read_file(entry.path());
    Rng rng{checksum(bytes_of(file))};
    // Under the sanitizers, all of them would take a minute.
    if (++photos % kPhotoStep != 0 || !read_header(bytes_of(file))) continue;
    const Pixels whole = whole_by_libjpeg(bytes_of(file), scratch).value();
    const Bytes index = survey(bytes_of(file), scratch).seek_index;
    JpegStyle style = {.progressive = rng.chance(0.5)};
    style.restart_interval = style.progressive ? 0 : 1 + static_cast<unsigned>(rng.below(100));
    check_every_path({whole.size(), transcoded(file, style)}, *usable_kernels()[0], rng);
    for (const Kernels* kernels : usable_kernels()) {
      if (kernels == &kPlainKernels && !rng.chance(0.1)) continue;
      check_every_path({whole.size(), file}, *kernels, rng);
      for (int corner = 0; corner < 4; ++corner) {
        const Rect region = {corner % 2 * (whole.width - 17), corner / 2 * (whole.height - 17), 17, 17};
        REQUIRE((region_by_us(bytes_of(file), whole.size(), region, {index}, *kernels, true, scratch) ==
                 rows_of(whole.crop(region))));
      }
    }
  }
  CHECK(photos >= 100);
}

TEST_CASE("our decoder declines the kinds of JPEG that it does not know") {
  Rng rng{1};
  Scratch scratch;
  const auto accepts = [&](Size size, int channels, const JpegStyle& style) {
    return survey(bytes_of(make_jpeg(noise(size, channels, rng, scratch), style)), scratch).is_accepted;
  };
  CHECK(accepts({30, 5}, 3, {2, 2}));
  CHECK_FALSE(accepts({30, 4}, 3, {2, 2}));
  CHECK_FALSE(accepts(30, 4, {}));
  CHECK_FALSE(accepts(30, 3, {4, 1}));
  CHECK_FALSE(accepts(30, 3, {.progressive = true, .restart_interval = 2}));
  // The last bit of the AC never comes.
  CHECK_FALSE(accepts(30, 1, {.scans = {{1, {0}, 0, 0, 0, 0}, {1, {0}, 1, 63, 0, 1}}}));
  CHECK(accepts(30, 1, {.scans = {{1, {0}, 0, 0, 0, 0}, {1, {0}, 1, 63, 0, 0}}}));
  CHECK_FALSE(accepts(30, 3, {.arithmetic = true}));
}

TEST_CASE("a corrupt file or index is declined, or gives libjpeg's pixels") {
  int accepted = 0;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Rng rng{seed};
    Scratch scratch;
    const Picture picture = random_picture(seed % 8 == 0 ? 200 : 50, rng, scratch);
    for (int attempt = 0; attempt < 12; ++attempt) {
      CAPTURE(seed, attempt);
      std::string edits(rng.below(200), '\0');
      if (!edits.empty()) edits[rng.below(edits.size())] = static_cast<char>(rng.next());
      accepted += check_any_file(bytes_of(corrupt(picture.file, rng)), bytes_of(edits), usable_kernels()) ? 1 : 0;
    }
  }
  // Both verdicts are common, or this would test little.
  CHECK(accepted > 200);
  CHECK(accepted < 1600);
}

TEST_CASE("a corrupt file gets libjpeg's verdict and pixels whatever the crop, and changes no later image") {
  const Limits limits = {.pixels = 1 << 18};
  Scratch shared;
  int bad = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Rng rng{seed};
    Scratch scratch;
    const Picture good = random_picture(130, rng, scratch);
    const std::string file = corrupt(good.file, rng);
    const OneFileMemory memory;
    // The index is that of the file before the corruption.
    const detail::SeekAids aids = {.stored_index = survey(bytes_of(good.file), scratch).seek_index, .memory = &memory};
    std::optional<Pixels> whole;
    const std::string verdict = message_of<SampleError>([&] {
      const Encoded encoded(bytes_of(file), limits);
      if (&encoded.codec() != &kJpeg) return;
      const Size size = encoded.size();
      whole = decode_with_libjpeg(
          {bytes_of(file), size, {0, 0, size.width, size.height}, DecodeMode::kRgb, limits, scratch});
    });
    bad += verdict.empty() ? 0 : 1;
    for (int crop = 0; crop < 3; ++crop, shared.reset()) {
      REQUIRE(verdict == message_of<SampleError>([&] {
                const Encoded encoded(bytes_of(file), limits, aids);
                const Rect region = random_region(encoded.size(), rng);
                const std::string ours = rows_of(encoded.decode(DecodeMode::kRgb, region, shared));
                REQUIRE((whole && ours == rows_of(convert(whole->crop(region), DecodeMode::kRgb, scratch))));
              }));
    }
    REQUIRE((rows_of(Encoded(bytes_of(good.file), limits).decode(DecodeMode::kRgb, shared)) ==
             rows_of(whole_by_libjpeg(bytes_of(good.file), scratch).value())));
    shared.reset();
  }
  CHECK(bad > 30);
}

TEST_CASE("a file that is declined in a late band is still resampled rightly") {
  Rng rng{5};
  Scratch scratch;
  const Canvas pixels({600, 700}, Color::kRgb, DType::kUInt8, scratch);
  for (std::size_t i = 0; i < pixels.bytes.size(); ++i) {
    pixels.bytes[i] = static_cast<std::byte>(i < 590 * pixels.stride ? 127 + rng.below(2) : rng.next());
  }
  std::string file = make_jpeg(pixels, {.quality = 100});
  // Quantisers of 64 in place of 1 drive the noise, and only that, beyond the IDCT's limit.
  std::fill_n(&file[file.find("\xFF\xDB") + 5], kCoefficients, 64);
  RowCollector collector;
  const Limits limits;
  REQUIRE_FALSE(decode({bytes_of(file), pixels.size(), pixels.bounds(), DecodeMode::kRgb, limits, scratch, &collector},
                       *usable_kernels()[0]));
  REQUIRE(collector.rows.size() > 100 * pixels.stride);

  for (const int height : {60, 590}) {
    Geometry geometry(pixels.size());
    geometry.filter = Filter::kBilinear;
    geometry.x.resize(600);
    geometry.y.resize(height);
    const Renderer renderer(geometry, scratch);
    const Canvas banded(geometry.size(), Color::kRgb, DType::kUInt8, scratch);
    renderer.render(Encoded(bytes_of(file), limits), DecodeMode::kRgb, {.data = banded.bytes.data()});
    const Canvas at_once(geometry.size(), banded, scratch);
    renderer.render({whole_by_libjpeg(bytes_of(file), scratch).value()}, {.data = at_once.bytes.data()});
    CHECK((rows_of(banded) == rows_of(at_once)));
  }
}

}  // namespace dlfeed::image::jpeg
