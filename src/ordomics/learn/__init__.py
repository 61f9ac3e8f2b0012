"""What classifiers and calibrations share: folds, metrics, refusal and the model file."""
