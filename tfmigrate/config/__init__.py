"""What the user asks for: settings, files, suppressions, baselines and traces."""
