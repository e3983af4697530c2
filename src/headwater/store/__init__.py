"""Tables, migrations and queries of the configuration and history store."""
