"""The paper's network: its layers, its losses and its training loop."""
