"""Templates: one question asked of many values, its cases."""
