"""The commons world: a knowledge community, and an AI that learns from it and draws its readers away."""
