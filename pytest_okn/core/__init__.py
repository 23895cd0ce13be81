"""The data types that the rest of the package shares."""
