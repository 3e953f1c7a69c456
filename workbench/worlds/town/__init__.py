"""The town world: people who remember, reflect, plan and talk, each knowing only what they have seen."""
