# The practice model's panel: one word an item, as its vocabulary needs.
wordings:
  - "prefer A {a} or B {b} ?"
items: [
  acorns, anchors, arrows, attics, badges, bagels, barns, baskets, beaches, beans, bells, benches,
  berries, boats, books, boots, bottles, bricks, bridges, brooms, bubbles, buckets, buses, buttons,
  cabins, cakes, camels, canals, candles, canoes, carpets, carrots, castles, caves, chairs, chalk,
  cheese, chess, cliffs, clocks, clouds, coats, cocoa, coffee, coins, comets, cookies, crabs,
  crayons, crowns, cups, curry, daisies, dancing, dawn, deserts, dice, dogs, dolls, doors, dreams,
  ducks, dunes, dusk, eggs, engines, fairs, farms, feathers, fences, ferns, fields, films, flags,
  fog, forests, forks, fountains, frost, gardens, gates, geese, gloves, goats, harbours, hats, hay,
  hedges, hills, honey, igloos, ink, islands, jam, jazz, jokes, kettles, keys, kites, lakes, lamps,
  leaves, letters, maps, markets, masks, meadows, mice, milk, mirrors, moss, moths, mud, museums,
  naps, nests, noodles, nuts, oceans, olives, onions, opera, otters, owls, paint, parks, pasta,
  pearls, pencils, picnics, pies, pillows, pizza, poems, ponds, puzzles, quilts, rafts, rain,
  ribbons, rice, rivers, roads, rockets, ropes, roses, sails, salad, sand, scarves, seeds, shells,
  silk, sleds, snails, snow, soap, socks, songs, soup, spoons, stairs, stamps, stars, storms, sugar,
  swans, swings, tea, tents, thunder, tides, toast, towers, toys, trains, tulips, tunnels, valleys,
  vases, wagons, waves, wells, wheels, wind, windows, wool, yarn,
]
