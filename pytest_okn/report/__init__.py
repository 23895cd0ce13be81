"""Tables, figures and gates, computed from report.json."""
