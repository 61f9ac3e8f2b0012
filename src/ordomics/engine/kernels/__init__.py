"""Compiled inner loops, and the arrays that they work on."""
