"""From an equaliser's output to bits: sequence detection, soft bits and cancelling distortion."""
