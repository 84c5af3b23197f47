"""This clone's working copy of the state ref."""
