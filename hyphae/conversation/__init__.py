"""What the user and their agents said and did: read from the hosts, kept in one form, and sent in the parcel."""
