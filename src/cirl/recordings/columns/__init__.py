"""Joining the tables by column name, and giving each column its role."""
