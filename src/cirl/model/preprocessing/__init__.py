"""From raw sensor values to aligned, scaled responses, and the features that summarise them."""
