"""What one name or cell says: column names, numbers and dates."""
