title: Index to Annex IV of the AI Act
source: >-
  The points of Annex IV to Regulation (EU) 2024/1689, unamended. They concern a whole AI system, of which a model is
  one part.
rules:
- reference: 1(a)
  topic: Purpose, provider and version
  evidence:
  - {name: the model's use, section: scope, condition: purpose}
  - {name: the developer's name, section: scope, condition: developer}
  - {name: the model's version, section: summary, condition: version}
  remaining: How this version differs from earlier ones.
- reference: 1(b) to (h)
  topic: Interfaces, software, hardware, delivery and user instructions
  evidence:
  - {name: a chapter “System description”, chapter: System description}
- reference: 2(a)
  topic: How it was built, with any third-party parts
  evidence:
  - {name: the estimation, section: model, checks: convergence, chapter: Development process}
  remaining: Third-party tools and components.
- reference: 2(b)
  topic: Logic, design choices and their reasons
  evidence:
  - {name: the model's definition, section: model, condition: model_definition}
  - {name: a chapter “Conceptual soundness”, chapter: Conceptual soundness}
- reference: 2(c)
  topic: Architecture and computing resources
  evidence:
  - {name: a chapter “System architecture”, chapter: System architecture}
- reference: 2(d)
  topic: Origin, labelling and cleaning of the training data
  evidence:
  - {name: the development data, section: data, condition: model_definition}
  - {name: a chapter “Data lineage”, chapter: Data lineage}
  - {name: a chapter on the event's definition, chapter: [Default definition, Event definition]}
- reference: 2(e)
  topic: Oversight by people, and aids to reading the output
  evidence:
  - {name: an analysis of the drivers, section: explainability}
  - {name: a chapter “Human oversight”, chapter: Human oversight}
- reference: 2(f)
  topic: Changes that are planned in advance
  evidence:
  - {name: a chapter “Planned changes”, chapter: Planned changes}
- reference: 2(g)
  topic: Tests, their data and metrics, bias, and signed reports
  evidence:
  - {name: the test data, section: data}
  - {name: a test of discrimination on other data, section: discrimination, checks: gini_drop}
  - {name: a back-test, section: calibration, checks: observed_expected}
  - {name: a test of fairness, section: fairness}
  - {name: the sign-offs, section: sign_off, condition: signed}
  remaining: Tests of the system's robustness.
- reference: 2(h)
  topic: Protection against cyber attacks
  evidence:
  - {name: a chapter “Cybersecurity”, chapter: Cybersecurity}
- reference: "3"
  topic: Accuracy overall and by group, limits, risks and oversight
  evidence:
  - {name: a test of discrimination, section: discrimination, checks: auc}
  - {name: the limitations, section: scope, condition: limitations, chapter: Limitations}
  - {name: a test of fairness, section: fairness}
  - {name: an analysis of the drivers, section: explainability}
  - {name: a chapter “Human oversight”, chapter: Human oversight}
  - {name: segments, section: segments, optional: true}
  remaining: Foreseeable harms, and requirements on the inputs.
- reference: "4"
  topic: Why the metrics suit this system
  evidence:
  - {name: a chapter “Choice of metrics”, chapter: Choice of metrics}
  - {name: the metrics' definitions, section: methods, optional: true}
- reference: "5"
  topic: Management of the system's risks
  evidence:
  - {name: a chapter “Risk management”, chapter: Risk management}
- reference: "6"
  topic: History of changes
  evidence:
  - {name: a chapter “Change history”, chapter: Change history}
- reference: "7"
  topic: Standards followed, or the alternatives
  evidence:
  - {name: a chapter “Standards applied”, chapter: Standards applied}
- reference: "8"
  topic: The conformity declaration
  evidence:
  - {name: a chapter “Declaration of conformity”, chapter: Declaration of conformity}
- reference: "9"
  topic: Monitoring once in use
  evidence:
  - {name: a monitoring plan, section: monitoring}
  remaining: Monitoring of the system beyond the model's statistics.
