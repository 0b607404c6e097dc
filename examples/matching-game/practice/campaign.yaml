name: practice
task: matching-game
model: practice
