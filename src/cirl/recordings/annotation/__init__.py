"""The label, group, metadata and confounders of each recording."""
