// sources: servo/packet.cpp

// Any bytes, cut anywhere, give the same packets in bounded memory; any packet survives the wire.
#include <algorithm>
#include <cstdlib>

#include "servo/packet.hpp"

namespace {

using namespace native::servo;

void require(bool condition) {
  if (!condition) std::abort();
}

std::vector<Packet> parse(ByteView stream, std::size_t chunk_size) {
  Parser parser;
  std::vector<Packet> packets;
  while (!stream.empty()) {
    const std::size_t size = std::min(chunk_size, stream.size());
    parser.feed(stream.first(size));
    stream = stream.subspan(size);
    while (std::optional<Packet> packet = parser.next()) packets.push_back(*packet);
    require(parser.pending_bytes() < Parser::kLongestPacketBytes);
  }
  return packets;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 3) return 0;
  const std::size_t chunk_size = 1 + data[0];
  const ByteView rest(data + 3, size - 3);
  require(parse(rest, chunk_size) == parse(rest, size));

  // Random bytes seldom have a right CRC, so also wrap them in a packet that has.
  const ByteView parameters = rest.first(std::min<std::size_t>(rest.size(), 700));
  const Packet packet{data[1], static_cast<Instruction>(data[2]),
                      Bytes(parameters.begin(), parameters.end())};
  require(parse(encode(packet), chunk_size) == std::vector{packet});
  for (const Reply& reply : replies_in(packet, data[0])) {
    const bool refusal = reply.result() != Result::kOk && reply.data.empty();
    require(reply.data.size() == data[0] || refusal);
  }
  return 0;
}
