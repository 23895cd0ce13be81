"""The files that users write, as models, and their readers."""
