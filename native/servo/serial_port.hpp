// A raw serial port for one user at a time. Every failure is a Fault.
#pragma once

#include <termios.h>

#include <array>
#include <string>

#include "common/clock.hpp"
#include "common/file_descriptor.hpp"
#include "servo/packet.hpp"

namespace native::servo {

// The terminal's names for kBaudRates.
constexpr std::array<speed_t, 7> kTerminalSpeeds{B9600,    B57600,   B115200, B1000000,
                                                 B2000000, B3000000, B4000000};

constexpr const char* kPortLost = "servo_port_lost";

class SerialPort {
 public:
  SerialPort(std::string path, int baud_rate);
  ~SerialPort();

  void write(ByteView bytes);
  // The bytes that have come, valid until the next read; none if the deadline passed first.
  ByteView read(Nanoseconds deadline_ns);
  void discard_input();

 private:
  [[noreturn]] void fail(int error) const;

  std::string path_;
  FileDescriptor file_;
  std::array<std::uint8_t, 256> buffer_{};
};

}  // namespace native::servo
