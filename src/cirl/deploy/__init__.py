"""A fitted model at work: `export` writes it for a device, and `live` serves a stream of rows."""
