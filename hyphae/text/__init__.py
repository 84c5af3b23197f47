"""Plain text: decoding, times, and cutting to a budget. No I/O."""
