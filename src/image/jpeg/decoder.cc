#include "image/jpeg/decoder.h"

#include "core/checksum.h"
#include "image/jpeg/region.h"
#include "image/jpeg/scan.h"
#include "image/kernels/kernels.h"

namespace dlfeed::image::jpeg {
namespace {

struct FoundIndex {
  SeekIndex index;
  std::uint64_t JpegStats::*path;
};

std::optional<FoundIndex> find_index(const DecodeJob& job, const Header& header, const Codes& codes,
                                     const EntropyDecoder& entropy, const Kernels& kernels) {
  const detail::SeekAids& aids = job.aids;
  std::uint64_t file_checksum = 0;
  if (!aids.stored_index.empty() || aids.memory != nullptr) {
    file_checksum = aids.file_checksum ? *aids.file_checksum : checksum(job.file);
  }
  if (const auto stored = unseal(aids.stored_index, file_checksum, header, job.scratch)) {
    return FoundIndex{*stored, &JpegStats::indexed};
  }
  const Bytes recalled = aids.memory != nullptr ? aids.memory->recall(file_checksum, job.scratch) : Bytes();
  if (const auto remembered = unseal(recalled, file_checksum, header, job.scratch)) {
    return FoundIndex{*remembered, &JpegStats::remembered};
  }

  // This index serves one region, so it has points just where that starts, unless the rows' own starts are as good.
  const int first_column = (job.region.left - (header.across - 1)) / header.mcu_width();
  const int spacing = first_column >= 3 ? first_column : header.columns();
  const auto scanned = scan(header, codes, entropy.tables(), spacing, kernels, job.scratch);
  if (!scanned) return std::nullopt;
  if (aids.memory != nullptr) {
    aids.memory->remember(file_checksum, seal(scanned->row_starts(header, job.scratch), file_checksum, job.scratch));
  }
  return FoundIndex{*scanned, &JpegStats::scanned};
}

std::optional<SeekIndex> scan_file(const Header& header, int spacing, Scratch& scratch) {
  const std::optional<Codes> codes = read_codes(header);
  if (!codes) return std::nullopt;
  const Kernels& kernels = chosen_kernels() != nullptr ? *chosen_kernels() : kPlainKernels;
  return scan(header, *codes, EntropyDecoder::make(header, *codes, kernels, scratch).tables(), spacing, kernels,
              scratch);
}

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

}  // namespace

std::optional<Pixels> decode(const DecodeJob& job, const Kernels& kernels) {
  const std::optional<Header> header = read_header(job.file);
  const std::optional<Codes> codes = header ? read_codes(*header) : std::nullopt;
  if (!codes || job.limits.scans == 0) return std::nullopt;
  EntropyDecoder& entropy = EntropyDecoder::make(*header, *codes, kernels, job.scratch);
  const std::optional<FoundIndex> found = find_index(job, *header, *codes, entropy, kernels);
  if (!found) return std::nullopt;

  RegionDecoder decoder(*header, found->index, job.region, entropy, kernels, job.scratch);
  const bool feeds = job.sink != nullptr && (job.mode == DecodeMode::kRgb || header->component_count == 1);
  const std::optional<Pixels> pixels =
      feeds ? feed_planes(decoder, *header, job) : gather_pixels(decoder, *header, job);
  if (pixels && job.stats != nullptr) ++(job.stats->*found->path);
  return pixels;
}

Survey survey(Bytes file, Scratch& scratch) {
  const std::optional<Header> header = read_header(file);
  if (!header) return {};
  const std::optional<int> spacing = spacing_to_store(*header, file.size());
  const std::optional<SeekIndex> index = scan_file(*header, spacing.value_or(header->columns()), scratch);
  return {index.has_value(), index && spacing ? seal(*index, checksum(file), scratch) : Bytes()};
}

std::optional<Accepted> accept(Bytes file, std::uint64_t file_checksum, const detail::SeekMemory& memory,
                               Scratch& scratch) {
  const std::optional<Header> header = read_header(file);
  if (!header || chosen_kernels() == nullptr) return std::nullopt;
  Accepted accepted = {{header->height, header->width},
                       static_cast<int>(header->component_count),
                       memory.recall(file_checksum, scratch),
                       true};
  if (unseal(accepted.seek_index, file_checksum, *header, scratch)) return accepted;

  // The crop is not known yet. Points within the rows would cost more to make than they save.
  const std::optional<SeekIndex> row_starts = scan_file(*header, header->columns(), scratch);
  if (!row_starts) return std::nullopt;
  accepted.seek_index = seal(*row_starts, file_checksum, scratch);
  memory.remember(file_checksum, accepted.seek_index);
  accepted.was_remembered = false;
  return accepted;
}

}  // namespace dlfeed::image::jpeg
