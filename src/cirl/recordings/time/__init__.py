"""Reading the clock, and placing the rows on a common time grid."""
