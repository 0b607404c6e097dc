# The published rule, with a floor of 0.5 so that a contender near 0 cannot "clear".
statement: Steps that can reflect let the composer hold every group far beyond its training depth.
arms:
  s3: s3-contender.yaml
  s3_base: s3-baseline.yaml
  s4: s4-contender.yaml
  s4_base: s4-baseline.yaml
  a5: a5-contender.yaml
  a5_base: a5-baseline.yaml
  s5: s5-contender.yaml
  s5_base: s5-baseline.yaml
  a6: a6-contender.yaml
  a6_base: a6-baseline.yaml
seeds: 5
converged: loss < 0.02
tests:
  s3_clears: s3.recovery >= 0.9 * s3.recovery_trained and s3.recovery >= 0.5
  s4_clears: s4.recovery >= 0.9 * s4.recovery_trained and s4.recovery >= 0.5
  a5_clears: a5.recovery >= 0.9 * a5.recovery_trained and a5.recovery >= 0.5
  s5_clears: s5.recovery >= 0.9 * s5.recovery_trained and s5.recovery >= 0.5
  a6_clears: a6.recovery >= 0.9 * a6.recovery_trained and a6.recovery >= 0.5
  s5_separates: s5_clears and s5_base.recovery < 0.5 * s5_base.recovery_trained
  a6_separates: a6_clears and a6_base.recovery < 0.5 * a6_base.recovery_trained
confirm: s3_clears and s4_clears and a5_clears and s5_separates and a6_separates
falsify: not s5_separates and not a6_separates
