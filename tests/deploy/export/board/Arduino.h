// A stand-in for the Arduino core. Each line of standard input is the world at one row: A0 to A3, humidity and
// temperature. The program ends with its input.
#pragma once
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { A0 = 14, A1, A2, A3 };
inline unsigned long now;
inline double world[6];
inline bool sensed;

inline unsigned long millis() { return now; }
inline void delay(unsigned long ms) { now += ms; }
inline int analogRead(int pin) {
  if (!sensed) {
    for (double &value : world) {
      if (scanf("%lf", &value) != 1) exit(0);
    }
    sensed = true;
  }
  return static_cast<int>(world[pin - A0]);
}

inline struct {
  explicit operator bool() const { return true; }
  void begin(long) {}
  void print(const char *text) { fputs(text, stdout); }
  void print(unsigned long number) { printf("%lu", number); }
  void print(double number, int decimals) { printf("%.*f", decimals, number); }
  void println(const char *text = "") { printf("%s\r\n", text); }
} Serial;

void setup();
void loop();

int main() {
  for (setup();; now++, sensed = false) loop();
}
