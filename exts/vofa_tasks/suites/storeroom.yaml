# Jobs for the pilot, in rooms that are drawn anew for each episode, on the vendor's robot with all sensor faults.
# Each layout comes twice: on the robot's own sensors, to 15 cm and 10 degrees, and with its pose tracked, to 5 cm and 5.
name: park
robot: t1
storeroom: {layout: park}
box: {size: [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]], mass: [1, 15], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: far
robot: t1
storeroom: {layout: far}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: behind
robot: t1
storeroom: {layout: behind}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: shelf
robot: t1
storeroom: {layout: shelf}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: pallet
robot: t1
storeroom: {layout: pallet}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: aisle
robot: t1
storeroom: {layout: aisle}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: door
robot: t1
storeroom: {layout: door}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: two_boxes
robot: t1
storeroom: {layout: two_boxes}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: wall
robot: t1
storeroom: {layout: wall}
box: {size: [[0.7, 1.1], [0.7, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: person
robot: t1
storeroom: {layout: person}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: row
robot: t1
storeroom: {layout: row}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: walled_off
robot: t1
storeroom: {layout: walled_off}
impossible: no_way
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: own, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: park_tracked
robot: t1
storeroom: {layout: park, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.3], [0.5, 1.3], [0.45, 1.0]], mass: [1, 15], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: far_tracked
robot: t1
storeroom: {layout: far, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: behind_tracked
robot: t1
storeroom: {layout: behind, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: shelf_tracked
robot: t1
storeroom: {layout: shelf, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: pallet_tracked
robot: t1
storeroom: {layout: pallet, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: aisle_tracked
robot: t1
storeroom: {layout: aisle, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: door_tracked
robot: t1
storeroom: {layout: door, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: two_boxes_tracked
robot: t1
storeroom: {layout: two_boxes, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: wall_tracked
robot: t1
storeroom: {layout: wall, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.7, 1.1], [0.7, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: person_tracked
robot: t1
storeroom: {layout: person, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: row_tracked
robot: t1
storeroom: {layout: row, tolerance: {position: 0.05, yaw: 0.0873}}
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
---
name: walled_off_tracked
robot: t1
storeroom: {layout: walled_off, tolerance: {position: 0.05, yaw: 0.0873}}
impossible: no_way
box: {size: [[0.5, 1.1], [0.5, 1.0], [0.45, 1.0]], mass: [1, 10], friction: [0.3, 0.7], cap_friction: true}
floor: {glossy: 0.1}
sensors: {pose: tracked, camera_model: any, depth_delay: [0.08, 0.2], frame_loss: [0, 0.1]}
