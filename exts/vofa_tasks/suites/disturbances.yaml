# The paper's closed-loop demonstrations (Sec. IV-F).
name: shove
shoves:
  - {time: [3.5, 8], distance: 0.5}
---
name: off_centre
box: {centre_of_mass: [0, 0.25, 0]}
---
name: goal_sequence
goals:
  - {distance: [2.5, 3.5], bearing: [0, 1.0472], either_side: true}
  - {distance: [2.5, 3.5], bearing: [2.0944, 3.14159], either_side: true}
