// Prints a row of analogue gas sensors, humidity and temperature, for `cirl record` and `cirl watch` to read.
// Record on the kind of board that will run the model: another may have another scale for analogRead.
#include <Arduino.h>
#include <Wire.h>

struct Sensor {
  const char *name;
  int pin;
};

// Your wiring.
const Sensor SENSORS[] = {
{% for name, pin in pins.items() %}
    { {{- name | string_literal }}, {{ pin -}} },
{% endfor %}
};
const unsigned long STEP_MS = {{ step_ms }};

{% include "arduino/climate.ino" %}

void printValue(const char *name, float value, int decimals) {
  Serial.print(",");
  Serial.print(name);
  Serial.print(":");
  Serial.print(value, decimals);
}

unsigned long lastRow;

void setup() {
  Serial.begin(115200);
  Wire.begin();
  lastRow = millis();
}

void loop() {
  if (millis() - lastRow < STEP_MS) return;
  lastRow += STEP_MS;  // and not millis(), so that the rate does not drift

  // Each value carries its name, so a reader can join at any row. The Serial Plotter reads this form too.
  Serial.print("time_ms:");
  Serial.print(lastRow);
  for (const Sensor &sensor : SENSORS) printValue(sensor.name, analogRead(sensor.pin), 0);
  float humidity, temperature;
  readClimate(humidity, temperature);
  printValue("humidity", humidity, 2);
  printValue("temperature", temperature, 2);
  Serial.println();
}
