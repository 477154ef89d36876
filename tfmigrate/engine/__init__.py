"""Check and fix a set of files. The engine writes nothing but its cache."""
