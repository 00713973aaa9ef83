# The paper's Table II, and the heaviest box of its robot trials.
name: light
box: {mass: [1, 3]}
---
name: medium
box: {mass: [3, 5]}
---
name: heavy
box: {mass: [5, 8]}
---
name: extra_heavy
box: {mass: [8, 12]}
---
name: 17kg
box: {mass: 17, friction: 0.6, position: [[1.8, 2.2], 0]}
goals:
  - [4, 0]
