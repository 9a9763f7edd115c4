# An example for `orchardeye pick --robot`. Lengths are in metres. Any section may be left out.
version: 1

# The colour camera's pose, which `orchardeye calibrate solve` measures. This camera stands behind
# and above a base whose x axis points at the trees and whose z axis points up.
mounting:
  kind: fixed  # fixed: the pose is in the robot's base. wrist: it is in the flange.
  position_m: [-0.3, 0.0, 0.4]
  quaternion_xyzw: [-0.5, 0.5, -0.5, 0.5]

# Picking points must lie between two distances from the shoulder.
reach:
  center_m: [0.0, 0.0, 0.18]
  min_m: 0.25
  max_m: 1.3

gripper:
  opening_m: 0.11    # The widest fruit that it holds.
  clearance_m: 0.02  # The radius of the corridor that must be free around its axis.
  corridor_m: 0.15   # How far back from the picking point that corridor runs.
  max_tilt_deg: 60   # How far the approach may turn from the camera's line of sight.

# Uncomment to leave other fruit on the tree. List `unsure` too, to pick where in doubt.
# pick_only:
#   ripeness: [ripe]  # Judged by colour, unless --ripeness-model gives a classifier.
#   quality: [good]   # Needs --quality MODEL.
