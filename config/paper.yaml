# PSO-5DHLSTM-IPDR as published. docs/papers.md has the results and the errata.
#   magloc map SURVEY... -o SITE --config config/paper.yaml --search
#   magloc track SITE RECORDING -o track.csv --config config/paper.yaml
#
# What the paper leaves open, and what is done here:
#   EMD            The first mode is noise. It is found by 4 siftings of the last 1.28 s at 50 Hz.
#   Features       All six of Eq. 11, with tilt removed. The gradient is the change in strength.
#   Z-scores       From the survey.
#   Windows        20 rows, one a step: the mean of its denoised samples. They slide by a step.
#   Training       2000 updates on 64 windows, with Adam, warm-up and a linear decay.
#   Regular rate   Decoupled weight decay.
#   Swarm          6 particles, one of which starts at Table 1's fixed settings.
#   Bounds         32 to 160 units, learning rate 0.001 to 0.03, regular rate 0.0001 to 0.3,
#                  all on log scales. A particle crosses at most 0.3 of them in an iteration.
#   Fitness        On a fifth of the survey's walks, after 15% of the training.
#   Threshold      A tenth of the field's fine scale, which is about 0.3 m for a walker.
#   Steps          The `steps` node's detector and lengths.
#   Heading        The sine and cosine are regressed, from a window that ends at the present.
#   Eq. 25         The magnetic heading and length come from consecutive fixes.
#   Q and R        From the survey: its odometry's errors, and its held-out walks' fixes.
/**:
  ros__parameters:
    method: hlstm
    published: true
    heading: bilstm
