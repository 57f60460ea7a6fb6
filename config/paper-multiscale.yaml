# Multi-scale fusion (GTSMF) as published. docs/papers.md has the results.
#
# What the paper leaves open, and what is done here:
#   Interpolation  Readings within a square of one step are merged first.
#   Routes         Legs of up to 16 steps that stay on surveyed ground, at 0.9 to 1.1 of the
#                  surveyor's pace. A tenth of the waypoints have a pause of up to 3 steps.
#   Boundary       A waypoint's weight rises with how seldom its place was passed.
#   Input          Horizontal, vertical and total field, one row a step.
#   Scales         The whole window of 50, and its subsequences of 5 and of 10.
#   Attention      One weight a scale, from a layer of 32 units.
#   Training       2000 updates, where the paper has 800 epochs; `training_effort` lengthens it.
/**:
  ros__parameters:
    method: multiscale
    published: true
