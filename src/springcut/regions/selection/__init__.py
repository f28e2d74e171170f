"""One object from clicks or a box, as a cut of the region graph."""
