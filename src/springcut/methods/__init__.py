"""The segmentation methods, one recipe to a file."""
