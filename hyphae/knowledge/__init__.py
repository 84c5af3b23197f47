"""Actions on what agents have learned."""
