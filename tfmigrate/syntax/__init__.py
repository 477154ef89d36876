"""Parse source into the compact form, and answer questions about it."""
