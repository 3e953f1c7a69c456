"""The benchmark on records of real people: surveys, experiments, posts, headlines and votes."""
