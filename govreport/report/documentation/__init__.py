"""The model documentation: the developer's account of a model, built from its validation run."""
