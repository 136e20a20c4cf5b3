"""Tables from what a library has parsed: arrays, records, and rows in long format."""
