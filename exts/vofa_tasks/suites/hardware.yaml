# The vendor's robot, whatever a policy was trained on. Each cell changes one thing from the paper's scene.
name: weak
robot: t1
motors: {strength: weak}
---
name: strong
robot: t1
motors: {strength: strong}
---
name: delay_40ms
robot: t1
sensors: {command_delay: 0.04}
---
name: glossy
robot: t1
floor: {glossy: 1}
---
name: d455
robot: t1
sensors: {camera_model: d455}
---
name: slippery_feet
robot: t1
box: {mass: [1, 6], friction: [0.3, 0.6]}
floor: {grip: 0.3}
---
name: 12kg_strong
robot: t1
box: {mass: [8, 12]}
motors: {strength: strong}
---
name: 25kg_strong
robot: t1
box: {mass: 25, friction: 0.5}
motors: {strength: strong}
---
name: 25kg_weak
robot: t1
box: {mass: 25, friction: 0.5}
motors: {strength: weak}
---
name: fixed_box
robot: t1
box: {fixed: true}
---
name: any_size
robot: t1
box:
  size: [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]]
  cap_friction: true
  position: {distance: [1.25, 4], bearing: [-0.5236, 0.5236]}
---
name: carton
robot: t1
box:
  size: [[0.5, 0.7], [0.5, 0.7], [0.45, 0.6]]
  cap_friction: true
  position: {distance: [1, 4], bearing: [-0.5236, 0.5236]}
