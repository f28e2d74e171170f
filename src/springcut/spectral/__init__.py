"""Affinities to normal modes."""
