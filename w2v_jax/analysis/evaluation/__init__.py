"""Tests that score one model: analogies, word pairs and sentence completion."""
