#include "formats/parquet/thrift_reader.h"

#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include <limits>
#include <utility>

#include "core/fail.h"

namespace dlfeed::formats::parquet {

namespace thrift = apache::thrift;
using thrift::protocol::TType;
using thrift::transport::TMemoryBuffer;

struct ThriftReader::State {
  static constexpr std::int32_t kMostBytes = std::numeric_limits<std::int32_t>::max();

  State(Bytes bytes, const char* subject)
      : what(subject),
        size(static_cast<std::int32_t>(std::min<std::size_t>(bytes.size(), kMostBytes))),
        // Thrift does not write to a buffer that it only observes.
        transport(std::make_shared<TMemoryBuffer>(reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(bytes.data())),
                                                  size, TMemoryBuffer::OBSERVE,
                                                  std::make_shared<thrift::TConfiguration>(kMostBytes))),
        // No string or list can be longer than the bytes. A limit of 0 would be none.
        protocol(transport, std::max(size, 1), std::max(size, 1)) {}

  [[noreturn]] void fail_on_corruption() const { fail<SampleError>("{} is corrupt.", what); }

  /// Takes the type of the value that comes next, which must be `expected`.
  void take(TType expected) {
    if (std::exchange(next, TType::T_STOP) != expected) fail_on_corruption();
  }

  const char* what;
  std::int32_t size;
  std::shared_ptr<TMemoryBuffer> transport;
  thrift::protocol::TCompactProtocolT<TMemoryBuffer> protocol;
  /// T_STOP once the value has been read.
  TType next = TType::T_STRUCT;
};

ThriftReader::ThriftReader(Bytes bytes, const char* what) : state_(std::make_unique<State>(bytes, what)) {}

ThriftReader::~ThriftReader() = default;

// Every value lies in a struct, so Thrift's exceptions all pass through here.
void ThriftReader::read_struct(const std::function<void(int id)>& visit) try {
  auto& protocol = state_->protocol;
  state_->take(TType::T_STRUCT);
  std::string name;
  protocol.readStructBegin(name);
  for (std::int16_t id = 0; protocol.readFieldBegin(name, state_->next, id), state_->next != TType::T_STOP;) {
    visit(id);
    if (state_->next != TType::T_STOP) protocol.skip(state_->next);
  }
  protocol.readStructEnd();
} catch (const thrift::transport::TTransportException&) {
  fail<Truncated>("{} is corrupt.", state_->what);
} catch (const thrift::protocol::TProtocolException& error) {
  if (error.getType() == thrift::protocol::TProtocolException::SIZE_LIMIT)
    fail<Truncated>("{} is corrupt.", state_->what);
  state_->fail_on_corruption();
} catch (const thrift::TException&) {
  state_->fail_on_corruption();
}

void ThriftReader::read_list(const std::function<void()>& visit) {
  state_->take(TType::T_LIST);
  TType type = TType::T_STOP;
  std::uint32_t count = 0;
  state_->protocol.readListBegin(type, count);
  for (; count != 0; --count) {
    state_->next = type;
    visit();
  }
}

bool ThriftReader::read_bool() {
  state_->take(TType::T_BOOL);
  bool value = false;
  state_->protocol.readBool(value);
  return value;
}

std::int64_t ThriftReader::read_integer() {
  const TType type = std::exchange(state_->next, TType::T_STOP);
  if (type == TType::T_BYTE) {
    std::int8_t value = 0;
    state_->protocol.readByte(value);
    return value;
  }
  // The wider ones are all written alike, in as many bytes as they need.
  if (type != TType::T_I16 && type != TType::T_I32 && type != TType::T_I64) state_->fail_on_corruption();
  std::int64_t value = 0;
  state_->protocol.readI64(value);
  return value;
}

std::uint64_t ThriftReader::read_count() {
  const std::int64_t count = read_integer();
  if (count < 0) state_->fail_on_corruption();
  return static_cast<std::uint64_t>(count);
}

std::string ThriftReader::read_string() {
  state_->take(TType::T_STRING);
  std::string text;
  state_->protocol.readBinary(text);
  return text;
}

std::size_t ThriftReader::bytes_read() const { return state_->size - state_->transport->available_read(); }

}  // namespace dlfeed::formats::parquet
