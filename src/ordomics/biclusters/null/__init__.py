"""How often noise would give a bicluster: the model of noise, its fit, and p-values."""
