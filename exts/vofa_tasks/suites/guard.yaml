# What `--goal` does: the student pushes the paper's box under the pilot's guard, on the robot's own sensors.
# The last four cells cannot be done, and succeed if the pilot says so.
name: furnished_room
robot: t1
clutter: {}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: open_floor
robot: t1
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: person
robot: t1
storeroom: {layout: person, skill: student, tolerance: {position: 0.3}}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: shelf
robot: t1
storeroom: {layout: shelf, skill: student, tolerance: {position: 0.3}}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: pallet
robot: t1
storeroom: {layout: pallet, skill: student, tolerance: {position: 0.3}}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: no_box
robot: t1
clutter: {}
boxes: []
impossible: no_box
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: covered_lens
robot: t1
clutter: {}
impossible: camera
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1], depth_fault: covered, depth_fault_time: [0, 3]}
---
name: millimetres
robot: t1
clutter: {}
impossible: camera
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1], depth_fault: millimetres}
---
name: fixed_box
robot: t1
clutter: {}
box: {fixed: true}
goals:
  - {distance: [3.2, 4]}
impossible: stuck
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
