# A synthetic retail loan book, written by ../synthetic.py. No row describes a real person or loan.
# The model holds on its holdout. By 2025 the book has drifted: it still ranks well, but under-predicts.
model:
  name: Retail loan PD
  id: PD-014
  version: "1.0"
  owner: Retail Risk
  developer: Retail Analytics
  validator: Model Validation
  tier: 2
  exposure: EUR 96m
  use: Predicts default within 12 months on new personal loans. The data is synthetic.

target:
  column: default
  event: 1
  event_label: default
  definition: 90 days past due within 12 months of opening
  horizon_months: 12
id: loan_id
date: opened
segments: [channel]  # also tested level by level

# `sign` is the direction that the business expects; `unit` words the odds ratios.
predictors:
  age: {type: numeric, label: Age, unit: year, sign: negative}
  years_employed: {type: numeric, label: Time in job, unit: year, sign: negative, missing: median}
  debt_to_income: {type: numeric, label: Debt to income, unit: percentage point, sign: positive}
  utilisation: {type: numeric, label: Credit utilisation, unit: percentage point, sign: positive}
  late_payments: {type: numeric, label: Late payments, unit: late payment, sign: positive}
  housing: {type: categorical, label: Housing, reference: mortgage}
  channel: {type: categorical, label: Channel, reference: branch}
  region: {type: categorical, label: Region}  # says nothing about default, so selection removes it

selection: {method: backward, stay: 0.05}

samples:
  dev: dev.csv                               # 2022-2023; the model is fitted on these loans
  holdout: {file: holdout.csv, role: val}    # other loans of the same years
  "2025": {file: 2025.csv, role: oot}        # out of time
