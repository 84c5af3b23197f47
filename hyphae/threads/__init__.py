"""Actions on threads."""
