"""Statistics from scoring perturbed copies of the sampled rows."""
