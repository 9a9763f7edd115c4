# What `--crop` can name. A file of your own takes the same form.
#
# diameter_m: the least and greatest width at the equator, from a green fruitlet after thinning to
#             a very large ripe fruit. A measurement outside this range is refused.
# height:     the usual range of height over width, which tells how far from round an outline may be.
version: 1
crops:
  fruit: {diameter_m: [0.010, 0.20], height: [0.85, 1.15]}
  apple: {diameter_m: [0.025, 0.11], height: [0.82, 1.05]}
  apricot: {diameter_m: [0.018, 0.07], height: [0.95, 1.15]}
  avocado: {diameter_m: [0.03, 0.11], height: [1.2, 1.7]}
  cherry: {diameter_m: [0.010, 0.036], height: [0.85, 1.0]}
  grapefruit: {diameter_m: [0.045, 0.16], height: [0.82, 1.0]}
  kiwifruit: {diameter_m: [0.025, 0.07], height: [1.1, 1.5]}
  lemon: {diameter_m: [0.025, 0.085], height: [1.1, 1.5]}
  lime: {diameter_m: [0.02, 0.07], height: [1.0, 1.25]}
  mandarin: {diameter_m: [0.025, 0.09], height: [0.72, 0.95]}
  mango: {diameter_m: [0.03, 0.125], height: [1.1, 1.7]}
  nectarine: {diameter_m: [0.025, 0.095], height: [0.9, 1.08]}
  orange: {diameter_m: [0.03, 0.115], height: [0.9, 1.08]}
  peach: {diameter_m: [0.025, 0.105], height: [0.88, 1.05]}
  pear: {diameter_m: [0.022, 0.10], height: [1.05, 1.65]}
  persimmon: {diameter_m: [0.03, 0.105], height: [0.7, 1.1]}
  plum: {diameter_m: [0.018, 0.08], height: [0.9, 1.3]}
  pomegranate: {diameter_m: [0.035, 0.135], height: [0.85, 1.05]}
  tomato: {diameter_m: [0.012, 0.125], height: [0.7, 1.1]}
