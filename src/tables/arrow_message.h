#pragma once

#include <variant>

#include "dlfeed/file_system.h"
#include "tables/arrow_field.h"

/// The metadata of Arrow's IPC format. Corruption is a SampleError.
namespace dlfeed::tables {

/// What a message says of the arrays in its body: a record batch, or the values of a dictionary.
struct BatchMessage {
  enum class Codec : std::uint8_t { kLz4Frame, kZstd, kNone };
  struct Node {
    std::uint64_t length;
    std::uint64_t null_count;
  };

  std::uint64_t rows = 0;
  /// Depth first, with neither the schema itself nor the values of dictionaries.
  std::vector<Node> nodes{};
  /// They count from the start of the body.
  std::vector<Extent> buffers{};
  /// For each node of string views, the number of its buffers of strings.
  std::vector<std::uint64_t> variadic_buffers{};
  Codec codec = Codec::kNone;
  std::optional<std::int64_t> dictionary_id{};
  /// Whether it extends that dictionary, and does not replace it.
  bool is_delta = false;
};

struct ArrowMessage {
  std::variant<ArrowField, BatchMessage> content;
  std::uint64_t body_bytes = 0;
};

/// `flatbuffer` is what follows the message's length.
ArrowMessage parse_message(Bytes flatbuffer, const Limits& limits);

/// What ends the file format.
struct ArrowFooter {
  ArrowField schema;
  /// Where each message and its length are, without the body: first the dictionaries, and then the record batches.
  std::vector<Extent> messages;
};

ArrowFooter parse_footer(Bytes flatbuffer, const Limits& limits);

}  // namespace dlfeed::tables
