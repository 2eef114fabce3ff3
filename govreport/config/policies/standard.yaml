# The familiar limits, with evidence asked for before red. They are industry convention, not regulation.
name: standard
red_needs_evidence: true
min_events: 20
min_cell_rows: 5
checks:
  outcome_completeness: {role: primary, amber: {below: 0.75, p_below: 0.05}}
  exclusion_bias: {role: primary, amber: {above: 0.05, p_below: 0.001}, red: {above: 0.20, p_below: 0.001}}
  overlap: {role: primary, amber: {above: 0}, red: {above: 0.05}}
  duplicate_rows: {role: supporting, amber: {above: 0.01}}
  leakage: {role: primary, amber: {at_least: 0.97, p_below: 0.001}, red: {at_least: 0.995, p_below: 0.001}}
  freshness: {role: supporting, amber: {above: 0}}
  sentinel_values: {role: primary, amber: {at_least: 0.001}, red: {above: 0.01}}
  degenerate_score: {role: primary, amber: {above: 0}, red: {above: 0.01}}

  excluded_rows: {role: primary, amber: {above: 0.05}, red: {above: 0.20}}
  time_order: {role: supporting, amber: {above: 0}, red: {above: 0.5}}
  repeated_ids: {role: supporting, amber: {above: 0}}
  missing_change: {role: supporting, amber: {above: 0.05}, red: {above: 0.20}}
  out_of_range: {role: supporting, amber: {above: 0.05}, red: {above: 0.20}}
  period_range: {role: supporting, amber: {above: 0.05}}
  unseen_levels: {role: supporting, amber: {above: 0.01}, red: {above: 0.05}}
  constant: {role: primary, red: {at_least: 1}}
  vanished: {role: primary, red: {at_least: 1}}
  unit_change: {role: primary, red: {factor: 8}}
  sparse_level: {role: primary, amber: {above: 0}}

  convergence: {role: primary, red: {below: 1}}
  global_null: {role: primary, amber: {at_least: 0.05}, red: {at_least: 0.05, p_at_least: 0.05}}
  significance: {role: primary, amber: {at_least: 0.05}}
  sign: {role: primary, amber: {below: 0}, red: {below: 0, p_below: 0.05}}
  collinearity: {role: supporting, amber: {above: 5}, red: {above: 10}}
  information_value: {role: supporting, amber: {below: 0.02, above: 0.5}}
  events_per_parameter: {role: supporting, amber: {below: 10}, red: {below: 5}}
  implementation: {role: primary, red: {above: 0}}
  monotonicity: {role: primary, amber: {above: 0.35}, red: {above: 0.7}}
  robustness: {role: supporting, amber: {above: 0.03}, red: {above: 0.06}}
  replication: {role: supporting, amber: {above: 1}, red: {above: 3}}

  auc: {role: primary, amber: {below: 0.70}, red: {below: 0.60}, always_red: {below: 0.5}}
  ks: {role: primary, amber: {below: 0.30}, red: {below: 0.20}}
  ks_drop: {role: primary, amber: {above: 0.10}, red: {above: 0.20}}
  gini_drop: {role: primary, amber: {above: 0.10}, red: {above: 0.20}}
  challenger: {role: supporting, amber: {above: 0.02, p_below: 0.05}}

  rank_order: {role: primary, amber: {below: 0.05}, red: {below: 0.01}}
  grade_order: {role: primary, amber: {below: 0.05}, red: {below: 0.01}}
  grade_concentration: {role: supporting, amber: {above: 0.30}, red: {above: 0.50}}

  hosmer_lemeshow:
    role: primary
    amber: {below: 0.05, p_below: 0.05, misfit_above: 0.10}
    red: {below: 0.001, p_below: 0.001, misfit_above: 0.25}
  observed_expected: {role: primary, amber: {factor: 1.10}, red: {factor: 1.25}}
  weak_segment: {role: primary, amber: {factor: 1.5, p_below: 0.01}}
  calibration_slope: {role: supporting, amber: {below: 0.8, above: 1.2}, red: {below: 0.6, above: 1.4}}
  grade_calibration:
    role: supporting
    amber: {below: 0.05, p_below: 0.05}
    red: {below: 0.01, p_below: 0.01}

  psi: {role: primary, amber: {at_least: 0.10}, red: {above: 0.25}}
  csi: {role: supporting, amber: {at_least: 0.10}, red: {above: 0.25}}

  adverse_impact: {role: primary, amber: {below: 0.9, p_below: 0.05}, red: {below: 0.8, p_below: 0.05}}
  score_disparity: {role: supporting, amber: {above: 0.5, p_below: 0.05}, red: {above: 0.8, p_below: 0.05}}
  group_calibration: {role: supporting, amber: {factor: 1.25, p_below: 0.01}, red: {factor: 1.5, p_below: 0.01}}
  proxy_input: {role: supporting, amber: {above: 0.75}, red: {above: 0.9}}
  protected_input: {role: primary, amber: {at_least: 1}}
