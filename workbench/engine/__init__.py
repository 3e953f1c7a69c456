"""What every world shares: studies, keyed noise, the step loop and the shape of a run."""
