"""Cues to affinities."""
