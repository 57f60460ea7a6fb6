# Ensemble voting as published. docs/papers.md has the results.
#
# What the paper leaves open, and what is done here:
#   Wavelet        sym2 over 2 levels, with a soft universal threshold, within the window.
#   Input          Horizontal, vertical and total field. A window ends at each step.
#   Networks       A DNN of 128 and 64 units, an LSTM of 64 and a GRU of 64, with dropout 0.5.
#   Training       3000 updates at a rate of 0.005, where the paper has 2000 epochs at 0.0001.
#   Votes          A network votes once for a place, however many of its cells are there.
/**:
  ros__parameters:
    method: ensemble
    published: true
    ensemble_seconds: 2
