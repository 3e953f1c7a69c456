"""Agents made from data on real people."""
