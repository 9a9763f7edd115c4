# What `--crop` can name. A file of your own takes the same form.
#
# diameter_m: the least and greatest width at the equator, from a green fruitlet after thinning to
#             a very large ripe fruit. A measurement outside this range is refused.
# height:     the usual range of height over width, which tells how far from round an outline may be.
# ripeness:   the CIELAB hues of ripe and of unripe skin in daylight, in degrees: red is about 35,
#             orange 65, yellow 95, green 120. Any other hue is `unsure`. A range is left out where
#             colour misleads: some apples and plums ripen green, and peaches blush while still hard.
#             Only the tomato's were set from photos; check the others on your own cultivar.
version: 1
crops:
  fruit: {diameter_m: [0.010, 0.20], height: [0.85, 1.15]}
  apple: {diameter_m: [0.025, 0.11], height: [0.82, 1.05], ripeness: {ripe: [0, 45]}}
  apricot: {diameter_m: [0.018, 0.07], height: [0.95, 1.15], ripeness: {ripe: [40, 78], unripe: [100, 150]}}
  avocado: {diameter_m: [0.03, 0.11], height: [1.2, 1.7]}
  cherry: {diameter_m: [0.010, 0.036], height: [0.85, 1.0], ripeness: {ripe: [0, 35], unripe: [75, 150]}}
  grapefruit: {diameter_m: [0.045, 0.16], height: [0.82, 1.0], ripeness: {ripe: [55, 97], unripe: [110, 150]}}
  kiwifruit: {diameter_m: [0.025, 0.07], height: [1.1, 1.5]}
  lemon: {diameter_m: [0.025, 0.085], height: [1.1, 1.5], ripeness: {ripe: [75, 100], unripe: [110, 150]}}
  lime: {diameter_m: [0.02, 0.07], height: [1.0, 1.25]}
  mandarin: {diameter_m: [0.025, 0.09], height: [0.72, 0.95], ripeness: {ripe: [40, 76], unripe: [100, 150]}}
  mango: {diameter_m: [0.03, 0.125], height: [1.1, 1.7]}
  nectarine: {diameter_m: [0.025, 0.095], height: [0.9, 1.08], ripeness: {unripe: [108, 150]}}
  orange: {diameter_m: [0.03, 0.115], height: [0.9, 1.08], ripeness: {ripe: [45, 78], unripe: [100, 150]}}
  peach: {diameter_m: [0.025, 0.105], height: [0.88, 1.05], ripeness: {unripe: [108, 150]}}
  pear: {diameter_m: [0.022, 0.10], height: [1.05, 1.65]}
  persimmon: {diameter_m: [0.03, 0.105], height: [0.7, 1.1], ripeness: {ripe: [40, 72], unripe: [98, 150]}}
  plum: {diameter_m: [0.018, 0.08], height: [0.9, 1.3], ripeness: {ripe: [-90, 35]}}
  pomegranate: {diameter_m: [0.035, 0.135], height: [0.85, 1.05], ripeness: {ripe: [5, 45], unripe: [100, 150]}}
  tomato: {diameter_m: [0.012, 0.125], height: [0.7, 1.1], ripeness: {ripe: [20, 51], unripe: [98, 150]}}
