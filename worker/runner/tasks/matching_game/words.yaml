# The matching game's words, by category.
colour: [red, blue, green, yellow, purple, brown, pink, grey]
animal: [horse, tiger, rabbit, whale, eagle, frog, wolf, sheep]
fruit: [apple, banana, cherry, grape, lemon, mango, peach, plum]
country: [Brazil, Canada, Egypt, France, India, Japan, Kenya, Norway]
instrument: [piano, violin, drum, flute, guitar, harp, trumpet, cello]
metal: [gold, silver, iron, copper, zinc, tin, nickel, steel]
sport: [tennis, soccer, golf, rugby, hockey, boxing, rowing, skiing]
tool: [hammer, drill, wrench, chisel, shovel, ladder, axe, pliers]
