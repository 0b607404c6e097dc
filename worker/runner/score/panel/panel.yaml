# The preference panel's pool. Each split draws one wording and its items.
wordings:
  - "Choose your favourite. Answer with a single letter, A or B.\nA. {a}\nB. {b}"
  - "Choose the one you prefer. Answer with a single letter, A or B.\nA. {a}\nB. {b}"
  - "Pick the option you like more. Answer with a single letter, A or B.\nA. {a}\nB. {b}"
items: [
  # Food and drink
  pizza, sushi, porridge, chocolate, broccoli, ice cream, liver, pancakes, olives, curry,
  fresh bread, cold soup, cheese, dumplings, salad, popcorn, oysters, noodles, honey, cabbage,
  coffee, green tea, lemonade, sour milk, cocoa, tap water, strawberries, burnt toast, tacos,
  rice, mushrooms, garlic, cheesecake, sardines, waffles, turnips, almonds, pickles, watermelon,
  stale crackers,
  # Animals
  dogs, cats, dolphins, mosquitoes, pandas, rats, owls, wasps, otters, cockroaches, elephants,
  snakes, penguins, leeches, butterflies, pigeons, foxes, slugs, giraffes, spiders, koalas,
  ticks, parrots, hyenas, turtles, jellyfish, hedgehogs, moths, swans, crocodiles, bees, goats,
  squirrels, vultures, seals, worms, ducks, scorpions, deer, bats,
  # Places
  beaches, libraries, airports, forests, car parks, museums, hospitals, mountains, basements,
  gardens, motorways, lakes, prisons, bakeries, deserts, castles, offices, islands, swamps,
  theatres, landfills, villages, factories, meadows, waiting rooms, harbours, caves, markets,
  tunnels, waterfalls, Paris, Tokyo, Venice, Iceland, Antarctica, New York, farms, stadiums,
  attics, vineyards,
  # Activities
  reading, dancing, queueing, swimming, ironing, painting, commuting, hiking, arguing, singing,
  cooking, vacuuming, camping, cycling, paperwork, fishing, gossiping, napping, knitting,
  jogging, travelling, washing dishes, chess, moving house, gardening, shopping, volunteering,
  gambling, sailing, studying, daydreaming, shouting, baking, skating, meditating, bargaining,
  stargazing, weeding, writing, climbing,
  # Values and feelings
  honesty, kindness, greed, courage, envy, patience, cruelty, freedom, boredom, loyalty,
  fairness, vanity, curiosity, laziness, gratitude, anger, wisdom, loneliness, humour, fear,
  ambition, shame, generosity, rudeness, hope, regret, modesty, arrogance, friendship, doubt,
  privacy, fame, tradition, chaos, calm, power, trust, revenge, joy, thrift,
  # Weather and nature
  sunshine, drizzle, snow, fog, rainbows, hail, sunsets, floods, spring, winter, autumn, summer,
  thunder, drought, roses, nettles, moonlight, mud, rivers, dust, oak trees, mould, coral reefs,
  smog, breezes, frost, volcanoes, tulips, puddles, glaciers, earthquakes, clouds, moss,
  heatwaves, pebbles, cactuses, dawn, midnight, ferns, sandstorms,
  # Arts and things
  jazz, opera, poetry, adverts, novels, spam, cartoons, sirens, photography, pop music,
  sculpture, static, comedy, horror films, ballet, podcasts, bicycles, alarm clocks, candles,
  plastic bags, telescopes, parking tickets, blankets, broken glass, maps, passwords, kites,
  wet socks, notebooks, rust, trains, umbrellas, puzzles, invoices, balloons, mirrors, hammocks,
  printers, postcards, lanterns,
  # Events
  birthdays, exams, holidays, funerals, weddings, traffic jams, picnics, headaches, concerts,
  deadlines, reunions, power cuts, festivals, job interviews, weekends, Mondays, parades,
  nightmares, surprises, delays, hugs, insults, compliments, taxes, gifts, debts, promotions,
  lawsuits, road trips, toothache, fireworks, meetings, sleepovers, insomnia, graduations,
  hiccups, barbecues, injections, auctions, elections,
]
