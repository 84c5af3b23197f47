"""Knowledge nodes: write them, and read them as a graph."""
