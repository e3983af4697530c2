"""What users write: resource models, YAML and parameters. No I/O but reading definitions."""
