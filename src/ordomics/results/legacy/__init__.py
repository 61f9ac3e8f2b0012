"""Opens what earlier formats stored. The code that makes new results knows nothing of them."""
