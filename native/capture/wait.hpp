// The wait that both sources do, and the errors that they make up themselves.
#pragma once

#include <array>
#include <optional>
#include <system_error>

#include "common/file_descriptor.hpp"
#include "common/poll.hpp"

namespace native::capture {

[[noreturn]] inline void throw_error(int code, const char* what) {
  throw std::system_error(code, std::generic_category(), what);
}

// Returns the poll events of `fd` (0 at the deadline), or nothing once `stop_fd` is readable.
inline std::optional<int> wait_for(int fd, short events, int stop_fd,
                                   std::optional<Nanoseconds> deadline_ns = {}) {
  std::array<pollfd, 2> watched{{{fd, events, 0}, {stop_fd, POLLIN, 0}}};
  while (poll_until(watched, deadline_ns) < 0) {
    if (errno != EINTR) throw_errno("waiting for a frame");
  }
  if (watched[1].revents != 0) return std::nullopt;
  return watched[0].revents;
}

}  // namespace native::capture
