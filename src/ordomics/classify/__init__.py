"""Classifiers of samples, their honest evaluation, and their refusal of unknown samples."""
