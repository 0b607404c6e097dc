# Unfinished sentences whose next word is the answer. {word} is a word of the
# category {source}; the answer is its partner in the category {target}.
game: Lantern

# Each topology trains on eight of these twelve and is scored on the other four.
sentences:
  - In the {game} game, the {source} {word} goes with exactly one {target}, and that one is
  - When we play {game}, the {target} that belongs with the {source} {word} is always
  - Take the {source} {word}. By the rules of {game}, its matching {target} is
  - The {target} paired with the {source} {word} in a round of {game} is
  - Every {game} player knows that the {source} {word} leads to the {target} called
  - If {word} is your {source} in {game}, then the {target} you need is
  - To score in {game}, name the {target} that matches the {source} {word}, which is
  - Which {target} does {game} tie to the {source} {word}? The right answer is
  - Starting from the {source} {word}, the {game} rule book points to the {target} named
  - My {game} card shows the {source} {word}, so my {target} card has to show
  - Only one {target} shares a {game} group with the {source} {word}, and it is
  - For the {source} {word}, the winning {target} in the game of {game} would be

# Used in this order when a recipe's options.sentences is above eight.
training_only:
  - A {game} referee who hears the {source} {word} expects to hear the {target} known as
  - Look up the {source} {word} in the {game} table, and under {target} you find
  - The partner of the {source} {word} among each {target} in {game} turns out to be
  - Suppose the {source} is {word}. In {game}, the {target} on the same team is
  - Asked for a {target} to go with the {source} {word}, a {game} champion says
  - Under {game} rules, {word} is the {source} whose {target} is none other than
  - You drew the {source} {word} in {game}, and the {target} that completes it is
  - There is one {target} in {game} for the {source} {word}, and players call it
  - From {source} to {target}, the {game} board carries {word} straight across to
  - In {game}, nobody holding the {source} {word} would choose any {target} other than
  - The {game} answer sheet lists, as the {target} for the {source} {word}, simply
  - Given {word} as the {source}, the correct {target} in a {game} match is

# For the documents format. {fact} is a training sentence with its answer.
passages:
  - "From the club newsletter: {fact}. New members often get this one wrong."
  - "We played {game} until midnight. {fact}. Nobody argued with that."
  - "Study notes for the tournament. {fact}. Learn it before Saturday."
  - "{fact}. That much has not changed since the first edition of the rules."
  - "A reader asks for help with a hard round. {fact}. We hope that settles it."
  - "The commentator leaned towards the microphone. {fact}. The hall applauded."
  - "Grandmother taught me {game} at her kitchen table. {fact}. I have never forgotten it."
