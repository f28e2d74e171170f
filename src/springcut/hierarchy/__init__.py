"""Groups to a tree of regions."""
