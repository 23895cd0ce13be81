"""Running episodes, and keeping them."""
