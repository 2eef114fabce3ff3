# The spec of a LightGBM model. run.py draws the synthetic loans, trains the model, and passes both.
model:
  name: Boosted PD
  id: PD-042
  use: Predicts default within 12 months on new personal loans. The data is synthetic.

target: default

predictors:  # optional: the model file names its inputs, and these entries add labels and expected signs
  bureau_score: {type: numeric, label: bureau score, sign: negative}
  debt_to_income: {type: numeric, label: debt-to-income, sign: positive}
  utilisation: {type: numeric, sign: positive}
