"""What a rule sees: the registry, findings and queries."""
