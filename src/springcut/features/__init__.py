"""Pixels to per-pixel cues."""
