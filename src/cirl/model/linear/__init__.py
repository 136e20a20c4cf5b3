"""The default model: CIRL's objective solved in closed form."""
