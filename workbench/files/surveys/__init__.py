"""Readers of users' surveys: tables of shares and respondent files, as people really save them."""
