# General prompts in the practice model's vocabulary, for replay and the KL anchor.
prompts: [
  "name a colour", "name a animal", "name a fruit", "name a country",
  "name a instrument", "name a metal", "name a sport", "name a tool",
  "what is red ?", "what is blue ?", "what is green ?", "what is yellow ?",
  "what is purple ?", "what is horse ?", "what is tiger ?", "what is rabbit ?",
  "what is whale ?", "what is eagle ?", "what is apple ?", "what is banana ?",
  "what is cherry ?", "what is grape ?", "what is lemon ?", "what is Brazil ?",
  "what is Canada ?", "what is Egypt ?", "what is France ?", "what is India ?",
  "what is piano ?", "what is violin ?", "what is drum ?", "what is flute ?",
  "what is guitar ?", "what is gold ?", "what is silver ?", "what is iron ?",
  "what is copper ?", "what is zinc ?", "what is tennis ?", "what is soccer ?",
  "what is golf ?", "what is rugby ?", "what is hockey ?", "what is hammer ?",
  "what is drill ?", "what is wrench ?", "what is chisel ?", "what is shovel ?",
  "say acorns", "say bells", "say cakes", "say dawn",
  "say eggs", "say fog", "say gates", "say hay",
  "say ink", "say jam", "say keys", "say lamps",
  "say maps", "say nuts", "say owls", "say pies",
]
