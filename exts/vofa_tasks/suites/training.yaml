# What the default teacher and student train on, in equal shares.
name: plain
---
name: hard to slide
box: {mass: [6, 8], friction: [0.85, 1.0]}
sensors: {depth_delay: [0, 0.25], frame_loss: [0, 0.12], min_depth: [0.1, 0.3]}
---
name: off centre
box: {centre_of_mass: [[-0.2, 0.2], [0.1, 0.3], [-0.1, 0.05]]}
sensors: {depth_delay: [0, 0.25], frame_loss: [0, 0.12], min_depth: [0.1, 0.3]}
---
name: off centre and hard to slide
box: {mass: [3, 8], friction: [0.7, 1.0], centre_of_mass: [[-0.1, 0.1], [0.15, 0.3], 0]}
---
name: disturbed
box:
  friction: [0.1, 1.0]
  centre_of_mass: [[-0.25, 0.25], [-0.25, 0.25], [-0.15, 0.05]]
goals:
  - {distance: [2.5, 3.5]}
  - {distance: [1.0, 4.0]}
shoves:
  - {time: [3, 12], distance: [0.1, 0.7]}
sensors: {depth_delay: [0, 0.25], frame_loss: [0, 0.12], min_depth: [0.1, 0.3]}
---
name: sizes
box:
  size: [[0.7, 1.3], [0.7, 1.3], [0.6, 1.0]]
  friction: [0.1, 1.0]
  cap_friction: true
  position: {distance: [1.5, 2.6], bearing: [-1.0472, 1.0472]}
goals:
  - {distance: [1.0, 4.5]}
---
name: room
clutter: {}
sensors: {depth_delay: [0, 0.25], frame_loss: [0, 0.12], min_depth: [0.1, 0.3]}
---
name: warehouse
box:
  size: [[0.7, 1.3], [0.7, 1.3], [0.6, 1.0]]
  friction: [0.1, 1.0]
  cap_friction: true
clutter: {}
sensors: {depth_delay: [0, 0.25], frame_loss: [0, 0.12], min_depth: [0.1, 0.3]}
