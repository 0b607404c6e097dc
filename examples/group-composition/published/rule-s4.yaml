# The published bars for S4 alone, with absolute ones beside them for results near 0.
statement: On S4, steps that can reflect hold to depth 64, and steps that only erase do not.
arms:
  s4: s4-contender.yaml
  s4_base: s4-baseline.yaml
seeds: 5
converged: loss < 0.02
tests:
  s4_clears: s4.recovery >= 0.9 * s4.recovery_trained and s4.recovery >= 0.5
  s4_separates: s4_clears and (s4_base.recovery < 0.5 * s4_base.recovery_trained or s4_base.recovery < 0.05)
confirm: s4_separates
falsify: not s4_clears
