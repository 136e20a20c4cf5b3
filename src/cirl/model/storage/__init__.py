"""The model file, and the migration of its earlier versions."""
