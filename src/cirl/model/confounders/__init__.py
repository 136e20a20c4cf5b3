"""What the confounders are, and how the sensors respond to them."""
