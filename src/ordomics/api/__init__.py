"""What users call: each function runs an analysis from its inputs to its result folder."""
