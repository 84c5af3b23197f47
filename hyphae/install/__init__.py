"""Actions that wire hyphae into a clone, check it and take it out."""
