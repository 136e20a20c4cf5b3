"""Sensors whose heater steps through a profile, as Bosch's do. A recording is one sensor's pass through it: a scan."""
