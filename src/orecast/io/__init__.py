"""From a file to a grid of cells to named, dated series; and writing files safely."""
