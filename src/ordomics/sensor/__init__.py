"""Colorimetric sensor arrays: from photos to responses, and from responses to a gas."""
