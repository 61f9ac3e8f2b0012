"""The reports of the sensor commands."""
