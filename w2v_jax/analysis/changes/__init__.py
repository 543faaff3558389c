"""Which words differ between corpora: the test, its verdicts and their figure."""
