"""Reading a table from JSON, CSV or Markdown, as people, models and servers write it."""
