"""A model as C99 for a microcontroller."""
