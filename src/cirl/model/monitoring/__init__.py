"""When not to believe an answer: faulty sensors, unfamiliar recordings and confounders out of range."""
