"""The public functions that span layers."""
