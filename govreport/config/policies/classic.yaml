# The rules of thumb, applied literally to point values. They often condemn a sound model.
name: classic
extends: standard
red_needs_evidence: false
checks:
  global_null: {amber: null, red: {at_least: 0.05}}
  auc: {amber: null, red: {at_most: 0.5}, always_red: null}
  ks: {role: info, amber: null, red: null}
  ks_drop: {amber: null, red: {below: -0.10, above: 0.10}}
  gini_drop: {role: info, amber: null, red: null}
  rank_order: {amber: null, red: {reversals_above: 0}}
  hosmer_lemeshow: {amber: null, red: {below: 0.05}}
  observed_expected: {role: info, amber: null, red: null}
  calibration_slope: {role: info, amber: null, red: null}
  grade_calibration: {amber: {below: 0.05}, red: {below: 0.01}}
