# Each cell changes one thing from the paper's scene.
name: sizes
box:
  size: [[0.7, 1.3], [0.7, 1.3], [0.6, 1.0]]
  cap_friction: true
---
name: clutter
clutter: {count: [2, 5], walls: true, clearance: 1.7}
---
name: latency
sensors: {depth_delay: [0.1, 0.25], frame_loss: 0.1, min_depth: 0.3, command_delay: 0.02}
---
name: odometry
sensors: {goal_source: odometry}
---
name: slippery
box: {friction: [0.1, 0.55]}
