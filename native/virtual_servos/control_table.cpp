#include "virtual_servos/control_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace native::virtual_servos {

using namespace servo;

namespace {

constexpr int kFirstRamAddress = kTorqueEnable.address;
constexpr int kMaxGain = 16383;
constexpr int kMaxCurrentMa = 2352;

// First and last addresses of the gaps in the table. By the manual, reading one is an error.
constexpr std::array<std::pair<int, int>, 11> kGaps{{{14, 19},
                                                     {28, 30},
                                                     {40, 43},
                                                     {56, 59},
                                                     {61, 61},
                                                     {66, 67},
                                                     {71, 75},
                                                     {86, 87},
                                                     {92, 97},
                                                     {99, 99},
                                                     {148, 167}}};

bool takes_12_volts(const Model& model) { return model.rated_volts > 6; }

bool is_one_of(Register target, std::initializer_list<Register> registers) {
  return std::ranges::any_of(registers,
                             [&](Register other) { return other.address == target.address; });
}

}  // namespace

// But for its voltage limits, every model gets the XC330-M288's factory values.
ControlTable::ControlTable(const Model& model, int firmware)
    : writable_{{kId, 1, 0, 252},
                {kBaudRate, 1, 0, static_cast<int>(kBaudRates.size()) - 1},
                {kReturnDelay, 250, 0, 254},
                {kDriveMode, 0, 0, 13},
                {kOperatingMode, kPositionMode, 0, 16},
                {kHomingOffset, 0, -1'044'479, 1'044'479},
                {kTemperatureLimit, 70, 0, 100},
                {kMaxVoltageLimit, takes_12_volts(model) ? 140 : 70, 31, 140},
                {kMinVoltageLimit, takes_12_volts(model) ? 55 : 35, 31, 140},
                {kPwmLimit, kFullPwm, 0, kFullPwm},
                {kCurrentLimit, kMaxCurrentMa, 0, kMaxCurrentMa},
                {kMaxPositionLimit, kTicksPerTurn - 1, 0, kTicksPerTurn - 1},
                {kMinPositionLimit, 0, 0, kTicksPerTurn - 1},
                {kStartupConfiguration, 0, 0, 3},
                {kPwmSlope, 140, 1, 255},
                {kShutdown, kFactoryShutdown, 0, 255},
                {kTorqueEnable, 0, 0, 1},
                {kStatusReturnLevel, kReplyToEverything, 0, kReplyToEverything},
                {kPositionDGain, 500, 0, kMaxGain},
                {kPositionIGain, 0, 0, kMaxGain},
                {kPositionPGain, 1100, 0, kMaxGain},
                {kBusWatchdog, 0, 0, 127},
                {kGoalPwm, kFullPwm, -kFullPwm, kFullPwm},
                {kGoalCurrent, kMaxCurrentMa, -kMaxCurrentMa, kMaxCurrentMa},
                {kProfileAcceleration, 0, 0, 32767},
                {kProfileVelocity, 0, 0, 32767},
                {kGoalPosition, 0, -1'048'575, 1'048'575}},
      indirect_data_(indirect_data(firmware)) {
  for (int slot = 0; slot < indirect_data_.size; ++slot) {
    const int own_address = indirect_data_.address + slot;
    writable_.push_back({indirect_address(slot), own_address, kFirstRamAddress, kSize - 1});
    writable_.push_back({{own_address, 1}, 0, 0, 255});
  }
  for (const Writable& writable : writable_) set(writable.target, writable.factory_value);
  set(kModelNumber, model.number);
  set(kFirmwareVersion, firmware);
}

void ControlTable::reset_ram() {
  for (const auto& [target, factory_value, min, max] : writable_) {
    if (target.address >= kFirstRamAddress) set(target, factory_value);
  }
  set(kHardwareError, 0);
  reset_control();
}

void ControlTable::reset_control() {
  for (const auto& [target, factory_value, min, max] : writable_) {
    if (is_one_of(target, {kPositionPGain, kPositionIGain, kPositionDGain, kProfileAcceleration,
                           kProfileVelocity})) {
      set(target, factory_value);
    }
  }
  set(kGoalPwm, (*this)[kPwmLimit]);
  set(kGoalCurrent, (*this)[kCurrentLimit]);
}

std::optional<Bytes> ControlTable::read(int address, int size) const {
  Bytes data;
  for (int i = address; i < address + size; ++i) {
    if (!is_defined(i)) return std::nullopt;
    data.push_back(bytes_[resolve(i)]);
  }
  return data;
}

Result ControlTable::write(int address, ByteView data, Addresses& written) {
  auto staged = bytes_;
  Addresses touched;
  for (const std::uint8_t byte : data) {
    if (!is_defined(address)) return Result::kNoAccess;
    const int resolved = resolve(address++);
    staged[resolved] = byte;
    touched.set(resolved);
  }

  std::size_t accepted_bytes = 0;
  for (const Writable& writable : writable_) {
    const Register target = writable.target;
    int touched_bytes = 0;
    for (int i = 0; i < target.size; ++i) touched_bytes += touched[target.address + i] ? 1 : 0;
    if (touched_bytes == 0) continue;
    if (touched_bytes < target.size) return Result::kBadLength;
    const Result result = check(writable, load(target, &staged[target.address]));
    if (result != Result::kOk) return result;
    accepted_bytes += target.size;
  }
  if (accepted_bytes < touched.count()) return Result::kNoAccess;
  bytes_ = staged;
  written = touched;
  return Result::kOk;
}

bool ControlTable::is_defined(int address) const {
  if (address == kStartupConfiguration.address) {
    return (*this)[kFirmwareVersion] >= kFirstFirmwareWithStartupConfiguration;
  }
  const auto holds = [&](const auto& gap) { return gap.first <= address && address <= gap.second; };
  return address < indirect_data_.address + indirect_data_.size &&
         std::ranges::none_of(kGaps, holds);
}

int ControlTable::resolve(int address) const {
  const int slot = address - indirect_data_.address;
  return slot >= 0 && slot < indirect_data_.size ? (*this)[indirect_address(slot)] : address;
}

Result ControlTable::check(const Writable& writable, int value) const {
  const ControlTable& table = *this;
  const Register target = writable.target;
  if (target.address < kFirstRamAddress && table[kTorqueEnable] != 0) return Result::kNoAccess;
  if (value < writable.min || value > writable.max) return Result::kOutOfRange;
  if (table[kBusWatchdog] == kWatchdogTripped &&
      (is_one_of(target, {kGoalPwm, kGoalCurrent, kGoalPosition}) ||
       (is_one_of(target, {kBusWatchdog}) && value != 0))) {
    return Result::kOutOfRange;
  }
  if (is_one_of(target, {kGoalPwm}) && std::abs(value) > table[kPwmLimit]) {
    return Result::kBeyondLimit;
  }
  if (is_one_of(target, {kGoalPosition}) && table[kOperatingMode] == kPositionMode &&
      (value < table[kMinPositionLimit] || value > table[kMaxPositionLimit])) {
    return Result::kBeyondLimit;
  }
  return Result::kOk;
}

}  // namespace native::virtual_servos
