"""Translation of PMML regression models and scorecards."""
