"""`harness bench`: our speed and its targets, beside baselines measured in the same run."""
