"""Read YAML and JSON as people really type and save them."""
