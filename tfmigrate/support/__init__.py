"""Code that fixes copy into projects. It imports nothing of tfmigrate, which never imports it."""
