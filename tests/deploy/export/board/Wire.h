// A stand-in for the I2C bus, with an SHT31 on it. A negative humidity means that it does not answer.
#pragma once
#include "Arduino.h"

inline struct {
  uint8_t address, bytes[6], next;
  uint16_t command;

  void begin() {}
  void beginTransmission(uint8_t to) { address = to; }
  void write(uint8_t value) { command = command << 8 | value; }
  int endTransmission() { return address == 0x44 && command == 0x2400 && world[4] >= 0 ? 0 : 2; }
  int read() { return bytes[next++]; }

  int requestFrom(uint8_t, uint8_t count) {
    put(&bytes[0], (world[5] + 45) / 175);
    put(&bytes[3], world[4] / 100);
    next = 0;
    return count;
  }

  // The checksum is the remainder of a long division by x^8 + x^5 + x^4 + 1. The data sheet's example is 0xBEEF, 0x92.
  static constexpr uint8_t checksum(uint16_t value) {
    uint32_t rest = (value ^ 0xFF00) << 8;
    for (int bit = 23; bit >= 8; bit--) rest ^= (rest >> bit & 1) * (0x131u << (bit - 8));
    return rest;
  }

  static void put(uint8_t *place, double share) {
    const uint16_t value = lround(share * 65535);
    place[0] = value >> 8, place[1] = value, place[2] = checksum(value);
  }
} Wire;
static_assert(decltype(Wire)::checksum(0xBEEF) == 0x92);
