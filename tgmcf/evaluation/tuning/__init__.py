"""Search for settings with Optuna, and estimate their gain by cross-validation over videos."""
