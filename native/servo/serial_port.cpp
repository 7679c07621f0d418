#include "servo/serial_port.hpp"

#include <fcntl.h>
#include <linux/serial.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include <utility>

#include "common/poll.hpp"
#include "servo/fault.hpp"
#include "servo/registers.hpp"

namespace native::servo {
namespace {

// An FTDI adapter otherwise holds each reply for 16 ms. Other drivers need nothing.
void ask_for_low_latency(int fd) {
  serial_struct serial{};
  if (::ioctl(fd, TIOCGSERIAL, &serial) != 0) return;
  serial.flags |= ASYNC_LOW_LATENCY;
  ::ioctl(fd, TIOCSSERIAL, &serial);
}

const char* remedy_for(int error) {
  switch (error) {
    case EACCES:
      return "Add your user to the group that owns it (usually dialout) and log in again.";
    case ENOTTY:
    case EISDIR:
      return "That is not a serial port; look under /dev/serial/by-id/.";
    default:
      return "Check that the servo adapter is plugged in; its name is under /dev/serial/by-id/.";
  }
}

}  // namespace

SerialPort::SerialPort(std::string path, int baud_rate)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)) {
  if (!file_ && errno != EBUSY) fail(errno);  // EBUSY: a program has it in exclusive mode.
  if (!file_ || ::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) {
    throw Fault("servo_port_busy", text("Another program is driving the servos on ", path_,
                                        ". Stop it first; `fuser ", path_, "` names it."));
  }
  termios settings{};
  if (::tcgetattr(file_.get(), &settings) != 0) fail(errno);
  ::cfmakeraw(&settings);
  settings.c_iflag = IGNPAR;
  settings.c_cflag = CS8 | CLOCAL | CREAD;
  ::cfsetspeed(&settings, kTerminalSpeeds.at(baud_rate_index(baud_rate)));
  if (::tcsetattr(file_.get(), TCSANOW, &settings) != 0) fail(errno);
  ask_for_low_latency(file_.get());
  discard_input();
}

// Closing alone would leave the lock with any child that the program has forked.
SerialPort::~SerialPort() { ::flock(file_.get(), LOCK_UN); }

void SerialPort::write(ByteView bytes) {
  // Packets are far smaller than the driver's buffer: if one does not fit, the adapter is stuck.
  const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
  if (std::cmp_not_equal(written, bytes.size())) fail(written < 0 ? errno : EIO);
}

ByteView SerialPort::read(Nanoseconds deadline_ns) {
  while (true) {
    pollfd file{.fd = file_.get(), .events = POLLIN, .revents = 0};
    const int ready = poll_until({&file, 1}, deadline_ns);
    if (ready == 0) return {};
    const ssize_t size = ready > 0 ? ::read(file_.get(), buffer_.data(), buffer_.size()) : -1;
    if (size > 0) return ByteView(buffer_).first(size);
    if (size == 0) fail(ENODEV);
    if (errno != EINTR && errno != EAGAIN) fail(errno);
  }
}

void SerialPort::discard_input() { ::tcflush(file_.get(), TCIFLUSH); }

void SerialPort::fail(int error) const {
  throw Fault(kPortLost, text("Cannot use ", path_, ": ", std::generic_category().message(error),
                              ". ", remedy_for(error)));
}

}  // namespace native::servo
