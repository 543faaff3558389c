"""The `w2v` command: it parses, calls the library and prints.

A command is a module whose docstring is its help, with `ARGUMENTS` (its positional arguments, where
a last one that ends in "..." may repeat), `define(flag_values)` and `run(flag_values, *arguments)`.
`FOREIGN_FLAGS` may give a remedy for other programs' names of its flags, and `REMEDY_FOR_REPEATS`
one for each further flag that must not be given twice.
"""
