title: Everything, gently
hypothesis: A tenth of the rate keeps the preferences, and learns less.
lr: 1e-3
steps: 800
