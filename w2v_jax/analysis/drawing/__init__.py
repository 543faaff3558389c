"""Figures of vectors and of training curves."""
