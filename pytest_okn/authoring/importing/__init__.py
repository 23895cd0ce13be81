"""One module for each outside format, and the writing of their questions as records."""
