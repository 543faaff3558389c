"""What can be learnt from trained models: scores, figures, comparisons and changes."""
