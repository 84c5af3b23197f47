"""The sealed parcel: the one door to hyphae's private refs. Nothing outside sees a sealed byte or a ref's name."""
