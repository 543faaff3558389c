"""Pure model functions: one file for each architecture, and the output layers that they share."""
