// Dynamixel Protocol 2.0: packets to bytes, and a stream of bytes back to packets.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/clock.hpp"

namespace native::servo {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;

constexpr std::uint8_t kBroadcastId = 0xFE;

enum class Instruction : std::uint8_t {
  kPing = 0x01,
  kRead = 0x02,
  kWrite = 0x03,
  kReboot = 0x08,
  kStatus = 0x55,
  kSyncRead = 0x82,
  kSyncWrite = 0x83,
  kFastSyncRead = 0x8A,
};

// A reply's first parameter is one of these, plus kAlert while the servo has a hardware error.
enum class Result : std::uint8_t {
  kOk = 0,
  kFailed = 1,
  kBadInstruction = 2,
  kBadCrc = 3,
  kOutOfRange = 4,
  kBadLength = 5,
  kBeyondLimit = 6,
  kNoAccess = 7,
};
constexpr std::uint8_t kAlert = 0x80;

struct Packet {
  std::uint8_t id;
  Instruction instruction;
  Bytes parameters;

  bool operator==(const Packet&) const = default;
};

// What one servo says, alone or as its part of a Fast Sync Read's joint reply.
struct Reply {
  std::uint8_t id;
  std::uint8_t error;
  Bytes data;

  Result result() const { return static_cast<Result>(error & ~kAlert); }
};

constexpr std::size_t kPacketOverheadBytes = 10;         // Header, ID, length, instruction and CRC.
constexpr std::size_t kJointReplyPartOverheadBytes = 4;  // Error, ID and CRC.

constexpr Nanoseconds wire_time_ns(std::size_t bytes, int baud_rate) {
  constexpr Nanoseconds kBitsPerByte = 10;  // With the start and stop bits.
  return static_cast<Nanoseconds>(bytes) * kBitsPerByte * kSecond / baud_rate;
}

std::uint16_t crc16(ByteView bytes);
void append_word(Bytes& bytes, std::size_t word);
int word_at(ByteView bytes, std::size_t index);

Bytes encode(const Packet& packet);
Bytes encode(const Reply& reply);

// The answer to a Fast Sync Read of `servo_count` servos. It breaks off if `parts` are fewer.
Bytes encode_joint_reply(std::span<const Reply> parts, std::size_t servo_count);

// The replies in a packet that carry `data_size` bytes each: none, one, or a joint reply's parts.
// A refusal carries none.
std::vector<Reply> replies_in(const Packet& packet, std::size_t data_size);

// Finds the intact packets in a stream that may be cut anywhere and may hold noise.
class Parser {
 public:
  static constexpr std::size_t kLongestPacketBytes = 1024;

  void feed(ByteView bytes) { pending_.insert(pending_.end(), bytes.begin(), bytes.end()); }
  std::optional<Packet> next();
  void reset() { pending_.clear(); }
  std::size_t pending_bytes() const { return pending_.size(); }

 private:
  Bytes pending_;
};

}  // namespace native::servo
