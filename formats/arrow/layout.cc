#include "formats/arrow/layout.h"

#include <utility>

#include "core/checksum.h"
#include "core/fail.h"
#include "core/limit_checks.h"

namespace dlfeed::formats::arrow {
namespace {

using tables::ArrowField;
using tables::BatchMessage;
using Nodes = std::vector<Layout::Node>;

[[noreturn]] void fail_on_truncation() { fail<SampleError>("It is truncated, or still being written."); }
[[noreturn]] void fail_on_misfit() { fail<SampleError>("It is corrupt: a record batch does not fit the schema."); }

/// Without the further buffers of string views. An unknown type is taken to be one of numbers.
std::size_t count_buffers(const ArrowField& field) {
  const std::string& format = field.format;
  if (format == "n" || format == "+r") return 0;
  if (format == "+s" || format == "+us" || format.starts_with("+w:")) return 1;
  const bool has_three =
      format.starts_with("+v") || tables::ArrowLayout(format).storage == tables::ArrowLayout::Storage::kStrings;
  return has_three ? 3 : 2;
}

class MessageReader {
 public:
  MessageReader(const Source& source, Layout& layout) : source_(source), file_(*source.file), layout_(layout) {}

  void read_file() {
    constexpr std::uint64_t kTailBytes = 4 + kFileMagic.size();
    prefetch_end_if_remote(file_);
    const std::string tail = text_at({file_.size() - kTailBytes, kTailBytes});
    if (!tail.ends_with(kFileMagic)) fail_on_truncation();
    const std::uint64_t size = load<std::uint32_t>(bytes_of(tail));
    tables::ArrowFooter footer =
        tables::parse_footer(bytes_of(text_at({file_.size() - kTailBytes - size, size})), source_.limits);
    layout_.schema = std::move(footer.schema);
    // On a remote store, their headers are asked for some way ahead.
    constexpr std::size_t kAhead = 128;
    for (std::size_t next = 0, asked = 0; next < footer.messages.size(); ++next) {
      for (; file_.traits().is_remote && asked < std::min(next + kAhead, footer.messages.size()); ++asked)
        file_.prefetch(footer.messages[asked]);
      if (!read_message(footer.messages[next].offset, /*is_schema=*/false)) fail_on_misfit();
    }
  }

  void read_stream() {
    std::optional<std::uint64_t> next = read_message(0, /*is_schema=*/true);
    for (; next; next = read_message(*next, /*is_schema=*/false)) end_ = *next;
    if (file_.size() - end_ > 8)
      fail<SampleError>("It is corrupt, or several streams in one file: it goes on after its end.");
  }

 private:
  std::string text_at(Extent extent) const {
    if (!fits(extent.offset, extent.size, file_.size())) fail_on_truncation();
    check_opening_bytes("Its metadata", extent.size, source_.limits);
    return file_.read_text(extent);
  }

  /// Returns where the message ends, or nothing for the mark that ends a stream.
  std::optional<std::uint64_t> read_message(std::uint64_t offset, bool is_schema) {
    source_.note_entry();
    const std::string prefix = text_at({offset, 8});
    if (!prefix.starts_with(kMessageMarker)) fail<SampleError>("It is corrupt, or older than Arrow 0.15.");
    const Extent header = {offset + prefix.size(), load<std::uint32_t>(bytes_of(prefix), 4)};
    if (header.size == 0) return std::nullopt;
    const std::string stored = text_at(header);
    layout_.headers = checksum(bytes_of(stored), layout_.headers);
    tables::ArrowMessage message = tables::parse_message(bytes_of(stored), source_.limits);
    const Extent body = {header.end(), message.body_bytes};
    if (!fits(body.offset, body.size, file_.size())) fail_on_truncation();
    if (is_schema != std::holds_alternative<ArrowField>(message.content)) fail_on_misfit();
    if (is_schema) {
      layout_.schema = std::get<ArrowField>(std::move(message.content));
    } else {
      add_batch(std::get<BatchMessage>(message.content), body);
    }
    return body.end();
  }

  /// The first field that uses the dictionary. It notes all of them as growing, if `is_delta`.
  const ArrowField* user_of(const BatchMessage& dictionary, const ArrowField& field, std::size_t& node) {
    const ArrowField* user = field.dictionary_id == dictionary.dictionary_id ? &field : nullptr;
    if (user != nullptr && dictionary.is_delta) layout_.growing_dictionaries.insert(node);
    ++node;
    for (const ArrowField& child : field.children) {
      if (const ArrowField* inner = user_of(dictionary, child, node); user == nullptr) user = inner;
    }
    return user;
  }

  void add_batch(const BatchMessage& batch, Extent body) {
    std::size_t node = 0;
    const ArrowField* const parent = batch.dictionary_id ? user_of(batch, layout_.schema, node) : &layout_.schema;
    if (parent == nullptr) fail_on_misfit();
    Unassigned rest = {batch.nodes, batch.variadic_buffers, layout_.buffers.size()};
    for (const Extent& buffer : batch.buffers) {
      if (!fits(buffer.offset, buffer.size, body.size)) fail_on_misfit();
      layout_.buffers.push_back({{body.offset + buffer.offset, buffer.size}, batch.codec, batch.rows});
    }
    Nodes nodes(batch.dictionary_id ? 0 : 1, {.length = batch.rows});
    for (const ArrowField& child : parent->children) assign(child, rest, nodes);
    if (!rest.nodes.empty() || rest.buffer != layout_.buffers.size()) fail_on_misfit();
    memory_ += nodes.size() * sizeof(Layout::Node) + batch.buffers.size() * sizeof(Layout::Buffer);
    check_opening_bytes("Its list of record batches", memory_, source_.limits);
    if (batch.dictionary_id) {
      dictionaries_[*batch.dictionary_id] = std::move(nodes);
    } else if (batch.rows != 0) {
      layout_.batches.push_back(std::move(nodes));
    }
  }

  /// What is left of a message, while its parts are given to the fields in turn.
  struct Unassigned {
    std::span<const BatchMessage::Node> nodes;
    std::span<const std::uint64_t> variadic_buffers;
    std::size_t buffer;
  };

  void assign(const ArrowField& field, Unassigned& rest, Nodes& nodes) {
    const bool has_views = field.format == "vu" || field.format == "vz";
    if (rest.nodes.empty() || (has_views && rest.variadic_buffers.empty())) fail_on_misfit();
    const std::uint64_t further =
        has_views ? std::exchange(rest.variadic_buffers, rest.variadic_buffers.subspan(1))[0] : 0;
    if (!fits(rest.buffer + count_buffers(field), further, layout_.buffers.size())) fail_on_misfit();
    const BatchMessage::Node stored = std::exchange(rest.nodes, rest.nodes.subspan(1))[0];
    nodes.push_back({stored.length, stored.null_count != 0, rest.buffer, count_buffers(field) + further});
    rest.buffer += nodes.back().buffer_count;
    if (!field.dictionary_id) {
      for (const ArrowField& child : field.children) assign(child, rest, nodes);
      return;
    }
    // A column of nulls needs no dictionary.
    Nodes values = dictionaries_[*field.dictionary_id];
    values.resize(field.children[0].count_nodes());
    nodes.insert(nodes.end(), values.begin(), values.end());
  }

  const Source& source_;
  const RandomAccessFile& file_;
  Layout& layout_;
  /// The latest of each id.
  std::map<std::int64_t, Nodes> dictionaries_;
  std::uint64_t memory_ = 0;
  /// Of a stream's last message.
  std::uint64_t end_ = 0;
};

}  // namespace

Layout::Layout(const Source& source) {
  MessageReader reader(source, *this);
  source.start.starts_with(kFileMagic) ? reader.read_file() : reader.read_stream();
}

}  // namespace dlfeed::formats::arrow
