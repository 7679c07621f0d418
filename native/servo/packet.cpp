#include "servo/packet.hpp"

#include <algorithm>
#include <array>

namespace native::servo {
namespace {

constexpr std::array<std::uint8_t, 4> kHeader{0xFF, 0xFF, 0xFD, 0x00};
constexpr std::uint8_t kStuffing = 0xFD;
constexpr std::size_t kIdIndex = 4;
constexpr std::size_t kLengthIndex = 5;
constexpr std::size_t kBodyIndex = 7;  // The body is the instruction and its parameters.
constexpr std::size_t kCrcBytes = 2;

constexpr auto kCrcTable = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    unsigned crc = byte << 8;
    for (int bit = 0; bit < 8; ++bit) crc = (crc << 1) ^ ((crc & 0x8000) != 0 ? 0x8005 : 0);
    table[byte] = static_cast<std::uint16_t>(crc);
  }
  return table;
}();

bool ends_like_header(ByteView bytes) {
  return bytes.size() >= 3 && std::equal(bytes.end() - 3, bytes.end(), kHeader.begin());
}

// The servos write a joint reply one after another, so none could know the stuffed length.
bool is_joint_reply(std::uint8_t id, Instruction instruction) {
  return id == kBroadcastId && instruction == Instruction::kStatus;
}

Bytes start_packet(std::uint8_t id, std::size_t length) {
  Bytes bytes(kHeader.begin(), kHeader.end());
  bytes.push_back(id);
  append_word(bytes, length);
  return bytes;
}

Packet decode(std::uint8_t id, ByteView body) {
  Packet packet{id, static_cast<Instruction>(body[0]), {}};
  const bool stuffed = !is_joint_reply(id, packet.instruction);
  for (std::size_t i = 1; i < body.size(); ++i) {
    if (stuffed && body[i] == kStuffing && ends_like_header(body.first(i))) continue;
    packet.parameters.push_back(body[i]);
  }
  return packet;
}

}  // namespace

std::uint16_t crc16(ByteView bytes) {
  std::uint16_t crc = 0;
  for (const std::uint8_t byte : bytes) {
    crc = static_cast<std::uint16_t>((crc << 8) ^ kCrcTable[(crc >> 8) ^ byte]);
  }
  return crc;
}

void append_word(Bytes& bytes, std::size_t word) {
  bytes.push_back(static_cast<std::uint8_t>(word));
  bytes.push_back(static_cast<std::uint8_t>(word >> 8));
}

int word_at(ByteView bytes, std::size_t index) { return bytes[index] | (bytes[index + 1] << 8); }

Bytes encode(const Packet& packet) {
  const bool stuffed = !is_joint_reply(packet.id, packet.instruction);
  Bytes body{static_cast<std::uint8_t>(packet.instruction)};
  for (const std::uint8_t byte : packet.parameters) {
    body.push_back(byte);
    if (stuffed && ends_like_header(body)) body.push_back(kStuffing);
  }
  Bytes bytes = start_packet(packet.id, body.size() + kCrcBytes);
  bytes.insert(bytes.end(), body.begin(), body.end());
  append_word(bytes, crc16(bytes));
  return bytes;
}

Bytes encode(const Reply& reply) {
  Packet packet{reply.id, Instruction::kStatus, reply.data};
  packet.parameters.insert(packet.parameters.begin(), reply.error);
  return encode(packet);
}

Bytes encode_joint_reply(std::span<const Reply> parts, std::size_t servo_count) {
  if (parts.empty()) return {};
  const std::size_t part_size = parts[0].data.size() + kJointReplyPartOverheadBytes;
  Bytes bytes = start_packet(kBroadcastId, 1 + (servo_count * part_size));
  bytes.push_back(static_cast<std::uint8_t>(Instruction::kStatus));
  for (const Reply& part : parts) {
    bytes.push_back(part.error);
    bytes.push_back(part.id);
    bytes.insert(bytes.end(), part.data.begin(), part.data.end());
    append_word(bytes, crc16(bytes));
  }
  return bytes;
}

std::vector<Reply> replies_in(const Packet& packet, std::size_t data_size) {
  if (packet.instruction != Instruction::kStatus) return {};
  const ByteView parameters = packet.parameters;
  if (packet.id != kBroadcastId) {
    const bool refusal = parameters.size() == 1 && (parameters[0] & ~kAlert) != 0;
    if (parameters.size() != 1 + data_size && !refusal) return {};
    return {{packet.id, parameters[0], Bytes(parameters.begin() + 1, parameters.end())}};
  }
  // The last part's CRC is the packet's own, which the parser has checked and removed.
  const std::size_t part_size = data_size + kJointReplyPartOverheadBytes;
  if ((parameters.size() + kCrcBytes) % part_size != 0) return {};
  std::vector<Reply> parts;
  for (std::size_t start = 0; start < parameters.size(); start += part_size) {
    const ByteView data = parameters.subspan(start + 2, data_size);
    parts.push_back({parameters[start + 1], parameters[start], Bytes(data.begin(), data.end())});
  }
  return parts;
}

std::optional<Packet> Parser::next() {
  std::optional<Packet> packet;
  ByteView rest = pending_;
  while (!packet && rest.size() >= kBodyIndex) {
    const std::size_t size = kBodyIndex + word_at(rest, kLengthIndex);
    const bool plausible = std::equal(kHeader.begin(), kHeader.end(), rest.begin()) &&
                           size >= kPacketOverheadBytes && size <= kLongestPacketBytes;
    if (plausible && rest.size() < size) break;
    if (plausible && crc16(rest.first(size - kCrcBytes)) == word_at(rest, size - kCrcBytes)) {
      packet = decode(rest[kIdIndex], rest.subspan(kBodyIndex, size - kBodyIndex - kCrcBytes));
      rest = rest.subspan(size);
    } else {
      rest = rest.subspan(1);  // A damaged packet's length may hide a good packet.
    }
  }
  pending_.erase(pending_.begin(), pending_.end() - static_cast<std::ptrdiff_t>(rest.size()));
  return packet;
}

}  // namespace native::servo
