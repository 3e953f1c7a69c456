"""The feed's interventions, by what they act on."""
