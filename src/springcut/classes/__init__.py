"""Classes of like pixels, learned from strokes or found by clustering."""
