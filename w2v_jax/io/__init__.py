"""Files and tables in memory, as text or as Arrow record batches."""
