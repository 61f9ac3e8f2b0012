"""`mine` and `deep`: every order past two thresholds, and the longest orders of small groups."""
