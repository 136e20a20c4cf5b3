"""What the formats that are lines of text share: the dialect, the header and the rows."""
