"""The feed world: people read ranked posts from a network, reconsider, and post."""
