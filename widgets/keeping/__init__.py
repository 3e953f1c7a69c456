"""What a view was given, and what it keeps beside its notebook."""
