// One servo's registers: their factory values, and what a write may do to them.
#pragma once

#include <array>
#include <bitset>
#include <optional>
#include <vector>

#include "servo/models.hpp"
#include "servo/packet.hpp"
#include "servo/registers.hpp"

namespace native::virtual_servos {

class ControlTable {
 public:
  static constexpr int kSize = 256;
  using Addresses = std::bitset<kSize>;

  ControlTable(const servo::Model& model, int firmware);

  // The servo's own access.
  int operator[](servo::Register source) const {
    return servo::load(source, &bytes_[source.address]);
  }
  void set(servo::Register target, int value) {
    servo::store(target, value, &bytes_[target.address]);
  }
  void reset_ram();
  void reset_control();  // As a change of operating mode does.

  // The bus's access. A write happens entirely or not at all, and notes its addresses in `written`.
  std::optional<servo::Bytes> read(int address, int size) const;
  servo::Result write(int address, servo::ByteView data, Addresses& written);

 private:
  struct Writable {
    servo::Register target;
    int factory_value;
    int min;
    int max;
  };

  bool is_defined(int address) const;
  int resolve(int address) const;
  servo::Result check(const Writable& writable, int value) const;

  std::vector<Writable> writable_;
  servo::Register indirect_data_;
  std::array<std::uint8_t, kSize> bytes_{};
};

}  // namespace native::virtual_servos
