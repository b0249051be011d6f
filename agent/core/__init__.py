"""Logic with no I/O, clock or thread: time is a count of samples."""
