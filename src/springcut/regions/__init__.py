"""The region graph, its hierarchy, and what is measured on regions."""
