# What the default teacher and student train on, in equal shares.
name: plain
floor: {glossy: 0.2}
sensors: {camera_model: any}
---
name: late depth
floor: {glossy: 0.3}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
---
name: heavy
box: {mass: [8, 14], friction: [0.3, 1.0]}
motors: {strength: [0.2, 1]}
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
---
name: very heavy
box: {mass: [14, 27], friction: [0.3, 0.6]}
floor: {grip: [0.7, 1.25], glossy: 0.2}
sensors: {camera_model: any}
---
name: off centre
box: {centre_of_mass: [[-0.2, 0.2], [0.1, 0.3], [-0.1, 0.05]]}
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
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
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
---
name: sizes
box:
  size: [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]]
  friction: [0.1, 1.0]
  cap_friction: true
  position: {distance: [1.25, 4.0], bearing: [-1.0472, 1.0472]}
goals:
  - {distance: [1.0, 4.5]}
floor: {glossy: 0.2}
sensors: {camera_model: any}
---
name: cartons
box:
  size: [[0.5, 0.8], [0.5, 0.8], [0.45, 0.7]]
  friction: [0.1, 1.0]
  cap_friction: true
  position: {distance: [1.0, 3.0], bearing: [-0.7, 0.7]}
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
---
name: slippery floor
box: {mass: [1, 6], friction: [0.1, 0.6]}
floor: {grip: [0.28, 0.5], glossy: 0.5}
sensors: {camera_model: any}
---
name: room
clutter: {}
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
---
name: warehouse
box:
  size: [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]]
  friction: [0.1, 1.0]
  cap_friction: true
clutter: {}
floor: {glossy: 0.2}
sensors: {camera_model: any, depth_delay: [0, 0.25], frame_loss: [0, 0.12]}
