"""One record, many questions: filling a template with values, and finding sound ones."""
