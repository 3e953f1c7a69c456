"""Self-checks for the course labs."""
