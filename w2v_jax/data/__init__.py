"""From text to ids on disk, and from ids to batches."""
