"""From overrides and YAML files to a checked `Config`."""
