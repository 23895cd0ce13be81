"""Typed relation checks over the objects that a piece of prose holds."""
