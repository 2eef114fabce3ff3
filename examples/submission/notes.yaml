# The validator's notes on ../loan_book. The bank, its documents and its data are synthetic.
purpose: >-
  Initial validation of the retail loan PD model, before it is used to price new personal loans and to set their
  limits.
scope: >-
  The model's design, its data, its performance on a holdout and on the loans of 2025, and its stability. Its
  implementation in production is outside this validation.
limitations: |
  - The data is synthetic, so this report is an example and supports no real decision.
  - The samples hold approved loans only. They say nothing about applicants who were declined.
  - They span no downturn, so the PDs are not evidence for stress testing or for capital.

chapters:
- {title: Conceptual soundness, file: chapters/soundness.md}
- {title: Default definition, file: chapters/default_definition.md}
- {title: Data lineage, file: chapters/lineage.md}
- {title: Documents reviewed, file: chapters/documents.md}

findings:
  F-observed-expected:
    title: Broker loans default well above their PD
    action: Recalibrate the broker channel on the loans of 2025, and confirm the result on the next mature quarter.
    owner: Retail Risk
    due: 2027-03-31
    response: Accepted. Until the recalibration, broker loans are priced with an overlay.
  F-weak-segment:
    owner: Retail Risk
    due: 2027-03-31
    response: Accepted. The segment is the broker channel, which the recalibration covers.
  F-psi:
    action: Check the broker channel's affordability rules, and report the channel mix each quarter.
    owner: Retail Credit Policy
    due: 2027-06-30
    response: Accepted. The growth in broker loans was planned; the rise in debt to income was not.
  MR-1:
    title: Production has not been reconciled with the model
    severity: medium
    evidence: The extracts hold no production score, so the implementation could not be tested.
    impact: A coding error in production would go unnoticed, and would change every price.
    action: Run the test cases of the model documentation in production, and add its score to the quarterly extract.
    owner: Retail Analytics
    due: 2027-02-28
    response: Accepted.

opinion: >-
  The model is soundly built and ranks loans as well out of time as in development. Its PDs are too low for broker
  loans, and must not be used for them without the overlay.

decision:
  outcome: approved_with_conditions
  conditions:
  - Recalibrate the broker channel by 31 March 2027, and keep the overlay until then.
  - Reconcile production with the model before first use.
  expires: 2027-12-31
