"""From evidence and priors to a posterior."""
