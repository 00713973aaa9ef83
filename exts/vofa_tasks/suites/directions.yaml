# The paper's Table I. Its scene is the default: a 1 x 1 x 0.7 m box of 1 to 8 kg, about 2 m ahead.
# Bearings are radians from the robot's starting heading.
name: front
goals:
  - {distance: [2.5, 3.5], bearing: [0, 1.0472], either_side: true}
---
name: lateral
goals:
  - {distance: [2.5, 3.5], bearing: [1.0472, 2.0944], either_side: true}
---
name: rear
goals:
  - {distance: [2.5, 3.5], bearing: [2.0944, 3.14159], either_side: true}
