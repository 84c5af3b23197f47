"""doctor: find what keeps work from travelling."""
