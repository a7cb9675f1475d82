"""The pages that every person has."""
