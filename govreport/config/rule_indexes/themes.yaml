title: Themes of supervisory guidance
source: Themes that are common to supervisory guidance on model risk. No regulation is cited.
rules:
- reference: Conceptual soundness
  evidence:
  - {name: the model's definition, section: model, condition: model_definition}
  - {name: a chapter “Conceptual soundness”, chapter: Conceptual soundness}
  - {name: a challenger, section: challengers, checks: challenger, optional: true}
  remaining: The model's purpose and theory, the choice of method and variables, its assumptions and its limitations.
- reference: Outcomes analysis
  evidence:
  - {name: a test of discrimination, section: discrimination, checks: auc}
  - {name: a back-test, section: calibration, checks: observed_expected}
  - {name: cut-offs, section: cutoffs, optional: true}
  - {name: grades, section: grades, optional: true}
  - {name: segments, section: segments, optional: true}
  remaining: Whether the limits suit the model's use and materiality; sensitivity and stress tests; analysis of overrides.
- reference: Ongoing monitoring
  evidence:
  - {name: a test of stability, section: stability, checks: psi}
  - {name: a monitoring plan, section: monitoring}
  - {name: trends, section: [trends, changes], optional: true}
  - {name: findings, section: findings, optional: true}
  remaining: The owners of the monitoring plan, and the route of escalation.
- reference: Implementation
  evidence:
  - {name: a comparison with the production score, section: [model, data], checks: implementation}
  remaining: Change control, access control and the testing of the systems around the score.
- reference: Data
  evidence:
  - {name: data checks, section: data}
  - {name: a chapter “Data lineage”, chapter: Data lineage}
  - {name: the input files, section: inputs, optional: true}
  remaining: The definition of the outcome, reconciliation to source, and whether the data represent the use.
