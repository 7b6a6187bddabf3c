#include "image/jpeg/decoder.h"

#include "core/checksum.h"
#include "image/jpeg/progressive.h"
#include "image/jpeg/progressive_index.h"
#include "image/jpeg/region.h"
#include "image/jpeg/scan.h"
#include "image/jpeg/sealed_index.h"
#include "image/jpeg/sequential.h"
#include "image/kernels/kernels.h"

namespace dlfeed::image::jpeg {
namespace {

std::optional<Pixels> feed_planes(RegionDecoder& decoder, const Header& header, const DecodeJob& job) {
  const int channels = job.mode == DecodeMode::kRgb ? 3 : 1;
  const std::size_t plane_bytes = decoder.plane_bytes();
  const std::size_t stride = static_cast<std::size_t>(channels) * plane_bytes;
  const int height = band_height(*job.sink, job.region.height);
  auto* const rows = job.scratch.allocate<std::uint8_t>(stride * static_cast<std::size_t>(height) + kBandSlack).data();
  const Pixels pixels = {.data = reinterpret_cast<std::byte*>(rows + decoder.lead()),
                         .width = job.region.width,
                         .height = height,
                         .channels = channels,
                         .stride = stride};
  const bool is_fed = feed(*job.sink, {pixels, plane_bytes}, rows, job.region.height, [&](int begin, int end) {
    for (std::uint8_t* row = rows + begin * stride; row != rows + end * stride; row += stride) {
      if (!decoder.write_row(row)) return false;
      for (std::size_t at = header.component_count * plane_bytes; at < stride; at += plane_bytes) {
        std::memcpy(row + at, row, plane_bytes);
      }
    }
    return true;
  });
  return is_fed ? std::optional(Pixels()) : std::nullopt;
}

std::optional<Pixels> gather_pixels(RegionDecoder& decoder, const Header& header, const DecodeJob& job) {
  const bool is_grey = header.component_count == 1;
  const Canvas canvas({job.region.height, job.region.width}, is_grey ? Color::kGrey : Color::kRgb, DType::kUInt8,
                      job.scratch);
  std::uint8_t* const planes = job.scratch.allocate<std::uint8_t>(3 * decoder.plane_bytes()).data();
  for (int y = 0; y < canvas.height; ++y) {
    if (!decoder.write_row(is_grey ? canvas.writable_row(y) : planes)) return std::nullopt;
    if (is_grey) continue;
    image::chosen_kernels().merge(planes + decoder.lead(), static_cast<std::size_t>(canvas.width), 3,
                                  decoder.plane_bytes(), canvas.writable_row(y));
  }
  return canvas;
}

/// One job, on the fastest of the paths that its aids allow.
class Decoding {
 public:
  Decoding(const DecodeJob& job, const Header& header, const Kernels& kernels)
      : job_(job),
        header_(header),
        kernels_(kernels),
        scratch_(job.scratch),
        mcus_(mcus_around(job.region, header)),
        file_checksum_(job.aids.stored_index.empty() && job.aids.memory == nullptr ? 0 : job.file_checksum()) {}

  std::optional<Pixels> run() {
    const std::optional<Pixels> pixels = header_.is_progressive ? decode_progressive() : decode_sequential();
    if (pixels && job_.stats != nullptr) ++(job_.stats->*path_);
    return pixels;
  }

 private:
  /// Whether `use` accepts the stored index, or else the remembered one.
  template <typename Use>
  bool use_known_index(Use use) {
    if (use(job_.aids.stored_index)) {
      path_ = &JpegStats::indexed;
    } else if (job_.aids.memory != nullptr && use(job_.aids.memory->recall(file_checksum_, scratch_))) {
      path_ = &JpegStats::remembered;
    }
    return path_ != &JpegStats::scanned;
  }

  std::optional<Pixels> decode_sequential() {
    const std::optional<Codes> codes = read_codes(header_);
    if (!codes || job_.limits.scans == 0) return std::nullopt;
    EntropyDecoder& entropy = EntropyDecoder::make(header_, *codes, kernels_, scratch_);
    std::optional<SeekIndex> index;
    if (!use_known_index(
            [&](Bytes sealed) { return (index = unseal(sealed, file_checksum_, header_, scratch_)).has_value(); })) {
      // This index serves one region, so it has points just where that starts, unless the rows' own starts are as good.
      const int spacing = mcus_.left >= 3 ? mcus_.left : header_.columns();
      index = scan(header_, *codes, entropy.tables(), spacing, kernels_, scratch_);
      if (index && job_.aids.memory != nullptr)
        job_.aids.memory->remember(file_checksum_,
                                   seal(index->row_starts(header_, scratch_), file_checksum_, scratch_));
    }
    if (!index) return std::nullopt;
    SequentialSource source(header_, *index, mcus_, entropy, scratch_);
    return pixels_from(source);
  }

  std::optional<Pixels> decode_progressive() {
    const std::span scans = read_scans(header_, kernels_, scratch_);
    if (scans.empty() || scans.size() > job_.limits.scans) return std::nullopt;
    const bool knows_starts = use_known_index([&](Bytes sealed) { return unseal(sealed, file_checksum_, scans); });
    ProgressiveSource source(header_, scans, knows_starts, mcus_, kernels_, scratch_);
    const std::optional<Pixels> pixels = pixels_from(source);
    if (!pixels || !source.find_starts()) return std::nullopt;
    if (!knows_starts && job_.aids.memory != nullptr)
      job_.aids.memory->remember(file_checksum_, seal(scans, header_, file_checksum_, scratch_));
    return pixels;
  }

  std::optional<Pixels> pixels_from(McuSource& source) const {
    RegionDecoder decoder(header_, job_.region, source, kernels_, scratch_);
    const bool feeds = job_.sink != nullptr && (job_.mode == DecodeMode::kRgb || header_.component_count == 1);
    return feeds ? feed_planes(decoder, header_, job_) : gather_pixels(decoder, header_, job_);
  }

  const DecodeJob& job_;
  const Header& header_;
  const Kernels& kernels_;
  Scratch& scratch_;
  Rect mcus_;
  std::uint64_t file_checksum_;
  std::uint64_t JpegStats::*path_ = &JpegStats::scanned;
};

/// Checks the whole stream, and returns its sealed index. Empty if the file is declined. Only a sequential file has
/// points within its rows.
Bytes make_index(const Header& header, int spacing, std::uint64_t file_checksum, const Limits& limits,
                 Scratch& scratch) {
  const Kernels& kernels = chosen_kernels() != nullptr ? *chosen_kernels() : kPlainKernels;
  if (header.is_progressive) {
    const std::span scans = read_scans(header, kernels, scratch);
    if (scans.empty() || scans.size() > limits.scans) return {};
    return ProgressiveSource(header, scans, false, {}, kernels, scratch).find_starts()
               ? seal(scans, header, file_checksum, scratch)
               : Bytes();
  }
  const std::optional<Codes> codes = read_codes(header);
  if (!codes) return {};
  const Tables<DecodeStep>& tables = EntropyDecoder::make(header, *codes, kernels, scratch).tables();
  const std::optional<SeekIndex> index = scan(header, *codes, tables, spacing, kernels, scratch);
  return index ? seal(*index, file_checksum, scratch) : Bytes();
}

}  // namespace

std::optional<Pixels> decode(const DecodeJob& job, const Kernels& kernels) {
  const std::optional<Header> header = read_header(job.file);
  return header ? Decoding(job, *header, kernels).run() : std::nullopt;
}

Survey survey(Bytes file, Scratch& scratch, const Limits& limits) {
  const std::optional<Header> header = read_header(file);
  if (!header) return {};
  const int spacing = spacing_to_store(*header, file.size()).value_or(header->columns());
  const Bytes index = make_index(*header, spacing, checksum(file), limits, scratch);
  return {!index.empty(), header->is_progressive || header->restart_interval != 0,
          index.size() <= largest_index(file.size()) ? index : Bytes()};
}

std::optional<Accepted> accept(Bytes file, std::uint64_t file_checksum, const detail::SeekMemory& memory,
                               Scratch& scratch) {
  const std::optional<Header> header = read_header(file);
  if (!header || chosen_kernels() == nullptr) return std::nullopt;
  Accepted accepted = {{header->height, header->width},
                       static_cast<int>(header->component_count),
                       memory.recall(file_checksum, scratch),
                       true};
  const IndexVersion version = header->is_progressive ? IndexVersion::kProgressive : IndexVersion::kSequential;
  if (unseal(accepted.seek_index, version, file_checksum)) return accepted;

  // The crop is not known yet. Points within the rows would cost more to make than they save.
  accepted.seek_index = make_index(*header, header->columns(), file_checksum, Limits(), scratch);
  if (accepted.seek_index.empty()) return std::nullopt;
  memory.remember(file_checksum, accepted.seek_index);
  accepted.was_remembered = false;
  return accepted;
}

}  // namespace dlfeed::image::jpeg
