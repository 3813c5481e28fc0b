"""Runs a student's notebook in another process, isolated by default, and collects its answers."""
