"""Whether a thread's branch has been merged, squashed or rebased into its base."""
