# The search that the recipes beside this file come from, for 4 H200s.
name: crystallize
task: matching-game
model: Qwen/Qwen2.5-14B-Instruct
gpus: 4
deadline: 16h
options:
  panel_tokens: 8   # As the original does, read an answer such as "I prefer A".
