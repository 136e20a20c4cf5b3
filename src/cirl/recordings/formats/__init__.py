"""Files to tables. Each format is a module with a `read` function, and is listed in `registry`."""
