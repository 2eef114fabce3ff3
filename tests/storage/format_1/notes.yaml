results: b7472db3a3ae
purpose: A sample of format 1.
scope: Synthetic loans.
limitations: Two predictors only.
commentary:
  calibration: The model **under-predicts**.
findings:
  F-observed-expected: {owner: Retail Risk, due: 2025-12-31, response: Accepted.}
  MR-1:
    title: No documentation
    severity: low
    evidence: None was supplied.
    closed: {by: Model Risk, on: 2025-09-30, reason: It has been supplied.}
overrides:
- {check: psi, sample: 2025Q3, status: amber, by: Model Risk, reason: Debt to income is not monitored.}
opinion: Recalibrate.
sign_offs:
- {role: Validator, name: Model Risk, date: 2025-10-10}
