"""Which models are fitted on which splits, and what each fit predicted."""
