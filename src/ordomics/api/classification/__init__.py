"""Training and predicting, from end to end."""
