"""Sensor arrays from end to end."""
