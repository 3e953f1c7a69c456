"""Teach an agent to predict what people did with a text."""
