// Reads the sensors at the rate of training, and prints an answer for each {{ "exposure" if onsets else "window" }}.
// Save a copy before you edit it.
#include <Arduino.h>
{% if confounders %}
#include <Wire.h>
{% endif %}
#include <cirl_model.h>

// Your wiring: each of the model's channels, on the pin that it had in training.
const int PINS[CIRL_CHANNELS] = {
{% for name in channels %}
    {{ pins[name] }},  // {{ name | string_literal }}
{% endfor %}
};
const unsigned long STEP_MS = {{ step_ms }};{{ "  // Training had no clock: set this to its time between rows." if not step_seconds }}

// The values must be in the units of training. For a digital sensor, call its driver here.
float readSensor(int channel) { return analogRead(PINS[channel]); }

{% if confounders %}
{% include "arduino/climate.ino" %}

{% endif %}
cirl_stream nose;
unsigned long lastRow;

void show(const cirl_result &result) {
  Serial.print(cirl_status_names[result.status]);
{% if classes %}
  if (result.label >= 0) {
    Serial.print(": ");
    Serial.print(cirl_class_names[result.label]);
    Serial.print(", probability ");
    Serial.print(result.answer[result.label], 2);
  }
{% else %}
  for (int i = 0; i < CIRL_ANSWERS && result.status != CIRL_UNFAMILIAR && result.status != CIRL_SENSOR_FAULT; i++) {
    Serial.print(i ? ", " : ": ");
    Serial.print(result.answer[i], 4);
{% if coverage %}
    Serial.print(" [");
    Serial.print(result.lower[i], 4);
    Serial.print(" to ");
    Serial.print(result.upper[i], 4);
    Serial.print("]");
{% endif %}
  }
{% endif %}
  for (int channel = 0; channel < CIRL_CHANNELS; channel++) {
    if (result.faulty[channel]) {
      Serial.print(", check ");
      Serial.print(cirl_channel_names[channel]);
    }
  }
  Serial.println();
}

void setup() {
  Serial.begin(115200);
  while (!Serial && millis() < 3000) delay(10);
{% if confounders %}
  Wire.begin();
{% endif %}
  // Once this has passed on your board, remove it to save {{ self_test_kb }} KB of flash.
  Serial.println(cirl_self_test() == 0 ? "Self-test passed." : "Self-test FAILED: do not believe the answers.");
  lastRow = millis();
}

void loop() {
  if (millis() - lastRow < STEP_MS) return;
  lastRow += STEP_MS;

  float row[CIRL_CHANNELS];
  for (int channel = 0; channel < CIRL_CHANNELS; channel++) row[channel] = readSensor(channel);
  cirl_result result;
{% if confounders %}
  float humidity, temperature;
  readClimate(humidity, temperature);
  const float confounder[] = { {{- confounders | join(", ") -}} };
  if (cirl_push_with(&nose, row, confounder, &result)) show(result);
{% else %}
  if (cirl_push(&nose, row, &result)) show(result);
{% endif %}
}
