"""From a script's text to syntax trees, one statement at a time. Nothing here knows of tables."""
