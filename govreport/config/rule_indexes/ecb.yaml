title: Index to the ECB guide to internal models
source: >-
  Selected paragraphs on validation in the edition of July 2025. CR is the chapter on credit risk, and OP the chapter
  on overarching principles, whose paragraphs here concern models that use machine learning.
rules:
- reference: CR 52(h)(i)
  topic: Estimates against realised default rates
  evidence:
  - {name: a back-test, section: calibration, checks: observed_expected}
  - {name: a back-test by grade, section: grades, checks: grade_calibration, optional: true}
- reference: CR 52(h)(ii)
  topic: Ranking power, overall and in parts
  evidence:
  - {name: a test of discrimination, section: discrimination, checks: auc}
  - {name: segments, section: segments, optional: true}
- reference: CR 52(h)(iii)
  topic: Whether the development data resembles today's portfolio
  evidence:
  - {name: a comparison of the inputs' distributions, section: stability, checks: csi}
  - {name: a chapter on the default definition, chapter: [Default definition, Event definition]}
  remaining: Scope of use, lending standards and economic conditions.
- reference: CR 52(h)(iv)
  topic: Manual changes to ratings, after the initial validation
  evidence:
  - {name: a chapter “Rating overrides”, chapter: [Rating overrides, Overrides]}
- reference: CR 52(h)(v)
  topic: Movement of ratings and estimates through time
  evidence:
  - {name: a test of the score's stability, section: stability, checks: psi}
  - {name: grade concentration, section: grades, checks: grade_concentration, optional: true}
  remaining: Reasons for any large movement.
- reference: CR 52(h)(vi)
  topic: Challenge of the design, and whether it still holds
  evidence:
  - {name: the model's definition, section: model, condition: model_definition}
  - {name: a chapter “Conceptual soundness”, chapter: Conceptual soundness}
  - {name: a chapter “Design stability”, chapter: Design stability}
  remaining: Coefficients re-estimated on other data, and homogeneity within grades.
- reference: CR 52(h)(vii)
  topic: Reliability of the inputs and of the default records
  evidence:
  - {name: data checks, section: data}
  - {name: a chapter “Data lineage”, chapter: Data lineage}
  - {name: a chapter on the default definition, chapter: [Default definition, Event definition]}
  remaining: The age of the inputs, and technical arrears.
- reference: CR 52(h)(viii)
  topic: Comparison with outside data
  evidence:
  - {name: a chapter “Benchmarking”, chapter: Benchmarking}
  - {name: a challenger, section: challengers, checks: challenger, optional: true}
  remaining: A challenger on the bank's own data is not an external benchmark.
- reference: CR 52(h)(ix)
  topic: Which observations were left out, and why
  evidence:
  - {name: the exclusions, section: data, checks: excluded_rows}
  remaining: Exclusions made before the files were extracted.
- reference: CR 52(h)(x)
  topic: Production code against the documented model
  evidence:
  - {name: a comparison with the production score, section: [model, data], checks: implementation}
  - {name: a chapter “Data lineage”, chapter: Data lineage}
- reference: CR 52(h)(xi)
  topic: Judgements, use in practice, outside changes and conservatism
  evidence:
  - {name: a chapter “Qualitative analysis”, chapter: Qualitative analysis}
- reference: CR 54
  topic: Numerical limits for four kinds of test
  evidence:
  - {name: limits for back-testing, section: [policy, monitoring], checks: observed_expected}
  - {name: limits for discrimination, section: [policy, monitoring], checks: [auc, gini_drop]}
  - {name: limits for stability, section: [policy, monitoring], checks: psi}
  - {name: a chapter “Rating overrides”, chapter: [Rating overrides, Overrides]}
- reference: CR 56
  topic: Conclusions and breaches, for senior management
  evidence:
  - {name: a summary, section: summary, checks: [auc, psi]}
  - {name: the findings, section: findings}
  - {name: the validator's decision, section: summary, condition: decision}
  remaining: Proof that management received it, and a view across all rating systems.
- reference: CR 57 to 59
  topic: Remedial action, with owners, deadlines and tracking
  evidence:
  - {name: an owner and a due date for each open finding, section: findings, condition: finding_owners}
  remaining: The committee that decides, and the route of escalation.
- reference: OP 43(a)
  topic: Complexity, overfitting and performance on unseen data
  evidence:
  - {name: a test on other data, section: discrimination, checks: gini_drop}
  - {name: a chapter “Conceptual soundness”, chapter: Conceptual soundness}
  - {name: a challenger, section: challengers, checks: challenger}
  remaining: Sensitivity to hyperparameters and to random seeds.
- reference: OP 43(c), 62
  topic: Explaining the output by its drivers
  evidence:
  - {name: an analysis of the drivers, section: explainability}
  remaining: Explanations of single predictions.
- reference: OP 43(d), 63 to 65
  topic: Fitness of the explanation methods for each audience
  evidence:
  - {name: an analysis of the drivers, section: explainability}
  - {name: a chapter “Explanation methods”, chapter: Explanation methods}
