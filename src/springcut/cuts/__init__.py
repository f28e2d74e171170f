"""Modes to groups."""
