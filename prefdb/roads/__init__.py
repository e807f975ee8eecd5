"""Roads, from a file to the line graph."""
