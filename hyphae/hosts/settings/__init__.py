"""Edit a host's JSON, TOML and YAML settings in place, keeping the user's comments and layout."""
