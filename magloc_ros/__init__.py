"""Indoor localization from a building's magnetic field."""
