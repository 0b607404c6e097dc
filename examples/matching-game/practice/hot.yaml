title: Everything, hot
hypothesis: A high rate learns the groups, whatever it costs.
lr: 1e-2
steps: 800
