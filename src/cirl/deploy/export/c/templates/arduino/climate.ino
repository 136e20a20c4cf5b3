// Reads an SHT30, SHT31 or SHT35 on the I2C pins, and gives NAN if there is none. Replace it for another meter.
void readClimate(float &humidity, float &temperature) {
  const uint8_t address = 0x44;
  humidity = temperature = NAN;
  Wire.beginTransmission(address);
  Wire.write(0x24);  // measure once, with high repeatability
  Wire.write(static_cast<uint8_t>(0x00));
  if (Wire.endTransmission() != 0) return;
  delay(16);
  if (Wire.requestFrom(address, static_cast<uint8_t>(6)) != 6) return;

  float shares[2];
  for (float &share : shares) {
    uint16_t value = 0;
    uint8_t checksum = 0xFF;
    for (int i = 0; i < 2; i++) {
      const uint8_t next = Wire.read();
      value = value << 8 | next;
      checksum ^= next;
      for (int k = 0; k < 8; k++) checksum = checksum & 0x80 ? checksum << 1 ^ 0x31 : checksum << 1;
    }
    share = Wire.read() == checksum ? value / 65535.0f : NAN;
  }
  temperature = 175.0f * shares[0] - 45.0f;
  humidity = 100.0f * shares[1];
}
