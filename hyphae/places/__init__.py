"""Where records and notes lie besides the store: with this clone until they are published, and in parcels."""
