"""The lists of terms that exist."""
