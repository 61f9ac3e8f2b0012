"""`calibrate_sensor`: from responses to concentrations, with intervals and limits."""
