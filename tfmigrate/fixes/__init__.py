"""Turn the edits that rules propose into new source text."""
