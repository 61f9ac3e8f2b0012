"""`train_sensor`: from responses to the analyte that caused them."""
