"""The brief that an arriving agent reads: its parts, its frame and its budget."""
