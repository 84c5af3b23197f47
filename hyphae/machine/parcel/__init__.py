"""What one clone leaves for its user's other machines: how it is packed, and what is known of theirs."""
