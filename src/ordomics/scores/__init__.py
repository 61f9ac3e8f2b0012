"""How strongly each sample shows each bicluster, and which of the samples' traits that follows."""
